"""Which stage of a thought model fails: the codec, the head, the stop or the answer. Each is tried on its own."""

import itertools
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase

from latent_reasoning.data.trace_layouts import as_text
from latent_reasoning.evaluation.codec_scores import codec_scores, encode_traces, in_batches, swapped
from latent_reasoning.evaluation.reasoners import greedy_unless_asked
from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.core.prompts import pad_left, tokenize_prompts
from latent_reasoning.modeling.core.row_noise import RowNoise
from latent_reasoning.modeling.thoughts.atf.modeling_atf import ATFForCausalLM
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.modeling.thoughts.thought_model import ThoughtModel, is_thought_model
from latent_reasoning.tasks.grading.checkers import load_checker

CHECKS = {
    "codec_gain": "Codec: what the thoughts tell of the answer, beyond another row's",
    "codec_tokens": "Codec: tokens predicted rightly",
    "codec_reconstruction": "Codec: tokens returned in their place",
    "codec_from_means": "Codec: steps returned exactly, from means",
    "codec_from_samples": "Codec: the same from samples",
    "codec_swapped": "Codec: the same with another row's registers",
    "answer_from_gold": "Answer: accuracy given the gold thoughts",
    "next_thought": "Head: next chunks decoded exactly, given gold history",
    "accuracy_at_true_count": "Head: accuracy when stopped at the true count",
    "accuracy_with_room": "Head: accuracy with room for the longest gold chain, and no margin",
    "stops_at_true_count": "Stop: free runs that end at the true count",
    "accuracy": "Free-running accuracy",
    "accuracy_without_thoughts": "Accuracy with no thoughts",
    "accuracy_swapped": "Accuracy with another problem's thoughts",
    "constant_guess": "Always the commonest answer",
}
SOUND_CODEC = 0.1  # the least `codec_gain`
NOTABLE_LOSS = 0.05  # of the problems
VERDICTS = {
    "codec": "The codec fails: its thoughts tell {codec_gain:.1%} more of the answer than another row's. Give the "
    "CR-VAE more steps or more rows, `keep_order: true` or smaller chunks.",
    "answer": "The answer fails: even from the gold thoughts, {answer_from_gold:.1%} are right. Train longer, with "
    "`start_at_tokens: true` on a pretrained backbone, or with smaller chunks if the thoughts lose what it needs.",
    "head": "The head fails: the gold thoughts give {answer_from_gold:.1%}, and its own {from_own_thoughts:.1%}. "
    "Train longer, raise `thought_loss_weight`, or try more `thought_guidance`.",
    "stop": "The stop fails: its thoughts can give {from_own_thoughts:.1%}, and they give {accuracy:.1%}. Check "
    "`max_thoughts` and `stop_margin`, or raise `stop_loss_weight`.",
    "model": "The model is no better than the constant guess. It has no codec, so its stages cannot be told apart.",
    "unused": "The thoughts go unused: with another problem's, {accuracy_swapped:.1%} are still right.",
    "none": "No stage fails: none loses more than 5 points, and the answers depend on the thoughts.",
}


@dataclass
class Diagnosis:
    """`scores` holds a share for each of the `CHECKS` that applies to the model."""

    scores: dict[str, float]
    num_problems: int

    @property
    def stage(self) -> str:
        """A broken codec, since all else rests on it; or else the stage that loses the most problems."""
        scores = self.scores
        if "codec_gain" in scores:
            if scores["codec_gain"] < SOUND_CODEC:
                return "codec"
            ladder = [1.0, scores["answer_from_gold"], self._from_own_thoughts, scores["accuracy"]]
            losses = dict(zip(("answer", "head", "stop"), (a - b for a, b in itertools.pairwise(ladder)), strict=True))
            if max(losses.values()) > NOTABLE_LOSS:
                return max(losses, key=losses.__getitem__)
        elif scores["accuracy"] <= scores["constant_guess"] + NOTABLE_LOSS:
            return "model"
        return "unused" if scores["accuracy"] - scores["accuracy_swapped"] <= NOTABLE_LOSS else "none"

    @property
    def verdict(self) -> str:
        return VERDICTS[self.stage].format(**self.scores, from_own_thoughts=self._from_own_thoughts)

    @property
    def _from_own_thoughts(self) -> float:
        """The true count cuts short a right chain that is longer than the gold one, which is no fault of the head."""
        return max(self.scores.get(name, 0) for name in ("accuracy_at_true_count", "accuracy_with_room", "accuracy"))

    def table(self) -> list[list[str]]:
        rows = [[label, f"{self.scores[name]:.1%}"] for name, label in CHECKS.items() if name in self.scores]
        return [["Check", f"Of {self.num_problems} problems"], *rows]


@torch.no_grad()
def diagnose(model: ThoughtModel, traces: Dataset, batch_size: int = 16, seed: int = 0, **options: Any) -> Diagnosis:
    """Tries each stage on `traces`, as `load_traces` gives them. `options` are `checker` and those of `generate`."""
    if not is_thought_model(model):
        raise ValueError(f"`diagnose` takes a model that thinks in vectors, and this is a {type(model).__name__}.")
    if len(traces) < 2:
        raise ValueError("Swapping thoughts needs at least two problems.")
    trial = Trial(model, model.saved_tokenizer, traces, batch_size, seed=seed, **options)
    accuracy, own = trial.run("Thinking")
    scores = {
        "accuracy": accuracy,
        "accuracy_without_thoughts": trial.run("Without thoughts", [chain[:0] for chain in own])[0],
        "accuracy_swapped": trial.run("Swapped thoughts", swapped(own))[0],
        "constant_guess": trial.checker.constant_guess(trial.questions, trial.golds),
    }
    if hasattr(model, "get_crvae") and model.config.max_thoughts > 0:
        crvae = model.get_crvae().to(model.device)
        gold = encode_traces(crvae, traces, batch_size)
        scores |= codec_scores(crvae, traces, batch_size, seed)
        most = max(map(len, gold))
        _, unstopped = trial.run("Without the stop", min_thoughts=most, max_thoughts=most)
        cut = [chain[: len(true)] for chain, true in zip(unstopped, gold, strict=True)]
        scores |= {
            "answer_from_gold": trial.run("Gold thoughts", gold)[0],
            "next_thought": _next_thought_score(trial, crvae, gold, traces["rationale"][:]),
            "accuracy_at_true_count": trial.run("The true count", cut)[0],
            "accuracy_with_room": trial.run("With room", min_thoughts=0, max_thoughts=most, stop_margin=0)[0],
            "stops_at_true_count": fmean(len(a) == len(b) for a, b in zip(own, gold, strict=True)),
        }
    return Diagnosis({name: scores[name] for name in CHECKS if name in scores}, len(traces))


class Trial:
    """A model that answers the same problems again and again, from its own thoughts or from given ones."""

    def __init__(
        self,
        model: ThoughtModel,
        tokenizer: PreTrainedTokenizerBase,
        traces: Dataset,
        batch_size: int,
        checker: str | None = None,
        **options: Any,
    ) -> None:
        require_int("batch_size", batch_size, 1)
        self.model, self.tokenizer, self.batch_size = model, tokenizer, batch_size
        self.options = greedy_unless_asked(options)
        self.prompts = tokenize_prompts(traces["prompt"][:], tokenizer)
        self.checker, self.questions = load_checker(checker), list(map(as_text, traces["prompt"][:]))
        self.golds = [self.checker.gold_in(as_text(answer)) for answer in traces["answer"][:]]

    def run(
        self, title: str | None = None, given: list[Tensor] | None = None, **changes: int
    ) -> tuple[float, list[Tensor]]:
        """The accuracy, and each problem's thoughts. With a `title` it shows its progress."""
        options, texts, chains = {**self.options, **changes}, {}, {}
        for rows in tqdm(self.batches(), title, disable=None if title else True, leave=False):
            inputs = pad_left([self.prompts[row] for row in rows], self.tokenizer, self.model.device)
            thoughts = None if given is None else [given[row] for row in rows]
            output: Any = self.model.generate(**inputs, thoughts=thoughts, return_dict_in_generate=True, **options)
            results = self.model.read_answers(output, inputs["input_ids"].shape[1], self.tokenizer, options)
            for row, result, chain in zip(rows, results, output.thoughts, strict=True):
                texts[row], chains[row] = result["text"], chain[: result["num_thoughts"]]
        rows = range(len(self.prompts))
        verdicts = self.checker.check(self.questions, [texts[row] for row in rows], self.golds)
        return fmean(verdicts), [chains[row] for row in rows]

    def batches(self) -> list[list[int]]:
        return in_batches(sorted(range(len(self.prompts)), key=lambda row: len(self.prompts[row])), self.batch_size)


def _next_thought_score(trial: Trial, crvae: CRVAEModel, gold: list[Tensor], rationales: list[str]) -> float:
    """Each thought is drawn after the gold ones before it, and each chunk's draws are decoded after them too."""
    model: ATFForCausalLM = trial.model
    options, drawn, per_chunk = model.config.thinking_options(**trial.options), {}, crvae.config.registers_per_chunk
    for rows in trial.batches():
        prompts = [trial.prompts[row] for row in rows]
        chains = [model.normalize(gold[row]) for row in rows]
        with evaluating(model):
            opened = [model.embed_ids(torch.tensor(prompt + model.opening_ids(options))) for prompt in prompts]
            embeds = [
                torch.cat([start, model.embed_thoughts(chain)]) for start, chain in zip(opened, chains, strict=True)
            ]
            all_states, _ = model.run_backbone(pad_sequence(embeds, batch_first=True))
            for row, prompt, chain, states in zip(rows, prompts, chains, all_states, strict=True):
                present = torch.ones_like(chain[None, :, 0], dtype=torch.bool)
                before = states[len(prompt) : len(prompt) + len(chain)]
                conditions = model.head_input(before, chain.split(1), present)
                ids = torch.tensor([prompt], device=model.device)
                noise = RowNoise(ids, None, len(chain), trial.options["seed"], stream="next thought")
                start = noise.normal(model.config.latent_dim)
                draws = model.thought_head.sample(conditions, start, options.num_flow_steps, options.thought_guidance)
                drawn[row] = model.denormalize(draws)
    places = sorted((place, row) for row, chain in enumerate(gold) for place in range(0, len(chain), per_chunk))
    texts, exact = crvae.chunk_texts(rationales), []
    for part in in_batches(places, trial.batch_size):
        continued = [torch.cat([gold[row][:place], drawn[row][place : place + per_chunk]]) for place, row in part]
        decoded = zip(part, crvae.decode_chunks(continued), strict=True)
        exact += [chunks[-1] == texts[row][place].strip() for (place, row), chunks in decoded]
    return fmean(exact)
