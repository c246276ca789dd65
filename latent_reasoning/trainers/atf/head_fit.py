"""After a run's last update, the head learns alone from the finished backbone's states. It departs from the paper.

In a short run the head meets each thought once, while the states that it reads still change. It ends far less exact
than a linear probe of those states, and a few more passes over them cost far less than computing them once.
"""

import math
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState
from trl import SFTConfig

from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.thoughts.atf.modeling_atf import ATFForCausalLM, present_thoughts
from latent_reasoning.trainers.atf.thought_batches import Parts, lay_out
from latent_reasoning.trainers.atf.warm_start import train_alone

MOST_THOUGHTS = 2**16
PASSES = 8
BATCH_SIZE = 64


class HeadFit(TrainerCallback):
    """Fits the head to `head_fit_share` of the rows that the run has seen, before it is last evaluated and saved."""

    def __init__(self, model: ATFForCausalLM, rows: Dataset) -> None:
        self.model, self.rows = model, rows

    def on_step_end(self, args: SFTConfig, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if state.global_step != state.max_steps:
            return
        model, lengths = self.model, self.rows["length"][:]
        share = min(args.head_fit_share * min(state.epoch or 0, 1), MOST_THOUGHTS / sum(self.rows["num_thoughts"][:]))
        drawn = torch.randperm(len(lengths))[: math.ceil(share * len(lengths))].tolist()
        rows = self.rows.select(sorted(drawn, key=lengths.__getitem__))
        size = args.per_device_train_batch_size
        batches = tqdm(rows.iter(size), "States for the head", math.ceil(len(rows) / size), disable=args.disable_tqdm)
        with torch.autocast(args.device.type, torch.bfloat16, enabled=bool(args.bf16)):
            pairs = [conditions_and_targets(model, batch["prompt_ids"], batch["registers"]) for batch in batches]
        conditions, targets = map(torch.cat, zip(*pairs, strict=True))

        def losses() -> dict[str, Tensor]:
            chosen = torch.randint(len(targets), (BATCH_SIZE,))
            return {"thought loss": model.thought_head(conditions[chosen], targets[chosen]).mean()}

        steps = math.ceil(PASSES * len(targets) / BATCH_SIZE)
        train_alone([model.thought_head], losses, steps, "Head fit", args)
        positions = sum(map(len, rows["prompt_ids"][:])) + len(targets) + len(rows)
        state.total_flos += 2 * model.backbone.num_parameters(exclude_embeddings=True) * positions


@torch.no_grad()
def conditions_and_targets(
    model: ATFForCausalLM, prompts: list[list[int]], registers: list[list]
) -> tuple[Tensor, Tensor]:
    """What the head reads before each of the rows' thoughts, and those thoughts, normalised."""
    chains = (torch.tensor(row).view(-1, model.config.latent_dim) for row in registers)
    rows: list[Parts] = [(prompt, chain, []) for prompt, chain in zip(prompts, chains, strict=True)]
    batch = {name: value.to(model.device) for name, value in lay_out(model.config, rows).items()}
    thoughts, mask = model.normalize(batch["thoughts"]), batch["thought_mask"]
    present, is_before = present_thoughts(thoughts, mask), mask[:, 1:]
    with evaluating(model):
        embeds = model.embed_sequence(batch["input_ids"], thoughts[present], mask)
        states = model.run_backbone(embeds[:, :-1], needed=is_before)[0][is_before]
        return model.head_input(states, thoughts.unbind(1), present), thoughts[present]
