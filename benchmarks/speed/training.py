"""One step of each trainer, with its collation and its optimiser. Every round trains on the same batch."""

import copy
import math
import random
import statistics
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import torch
import trl
from datasets import Dataset
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoConfig, AutoModelForCausalLM, Trainer, TrainerCallback

import latent_reasoning as lr
from benchmarks.speed.timing import DEVICE, Race, Timed, flops_per_second, now, per, sizes, timed
from latent_reasoning.cli.loading import load_model
from latent_reasoning.modeling.thoughts import packing
from latent_reasoning.recipes.methods import METHODS
from latent_reasoning.runtime.hardware import has_fast_bf16

DTYPE = torch.bfloat16 if has_fast_bf16() else torch.float32
# The rows in a batch, the backbone's width and its layers. The largest is near Qwen3-0.6B, without its vocabulary.
SHAPES = [(32, 256, 4), (64, 1024, 28)] if DEVICE == "cuda" else [(8, 64, 2), (16, 256, 2)]
CODEC = {"latent_dim": 32, "chunk_size": 8, "registers_per_chunk": 1}
MODEL_OPTIONS = {
    "text_cot": {},
    "crvae": CODEC,
    "atf": {"latent_dim": 32, "max_thoughts": 512},
    "colar": {"max_compression": 1, "max_thoughts": 512},  # or each batch would have another length
    "coconut": {},
    "codi": {},
}
UNPACKED = ("coconut", "codi")  # each thought needs a pass of its own, with a cache
GROUP = 8
SCRATCH = tempfile.TemporaryDirectory()


class OneStep(TrainerCallback):
    """Calling it trains for one step, and returns that step's seconds."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        trainer.add_callback(self)

    def __call__(self) -> float:
        self.trainer.train()
        return self.seconds

    def on_epoch_begin(self, *args: Any, **kwargs: Any) -> None:
        self.start = now()

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        self.seconds = now() - self.start


def arguments(config_class: type, rows: int, **options: Any) -> Any:
    """Nothing is saved, and no trainer recomputes activations."""
    options |= {"max_steps": 1, "per_device_train_batch_size": rows, "activation_checkpointing": False}
    options |= {
        "bf16": torch.bfloat16 == DTYPE,
        "use_cpu": DEVICE == "cpu",
        "save_strategy": "no",
        "disable_tqdm": True,
    }
    return config_class(SCRATCH.name, **options)


def qwen3(tokenizer: Any, width: int, layers: int) -> Any:
    shape = {"hidden_size": width, "intermediate_size": 3 * width, "num_hidden_layers": layers, "head_dim": 64}
    heads = dict.fromkeys(["num_attention_heads", "num_key_value_heads"], width // 64)
    return AutoConfig.for_model("qwen3", vocab_size=len(tokenizer), **shape, **heads)


def build(name: str, rows: Dataset, tokenizer: Any, width: int, layers: int, at_once: int) -> Trainer:
    method, tokenizer = METHODS[name], copy.deepcopy(tokenizer)
    model = method.model.from_backbone(qwen3(tokenizer, width, layers), tokenizer, **MODEL_OPTIONS[name])
    args = arguments(method.args_class, at_once, gradient_accumulation_steps=len(rows) // at_once)
    codec = {"crvae": lr.CRVAEModel.from_backbone(qwen3(tokenizer, 64, 1), tokenizer, **CODEC)} if name == "atf" else {}
    return method.trainer_class(model, args, rows, **codec)


def useful_positions(name: str, rows: Dataset, tokenizer: Any) -> int:
    """What the backbone reads in a step that takes one row at a time, and so has no padding."""
    trainer, counts = build(name, rows, tokenizer, 64, 1, at_once=1), []
    first_layer = getattr(trainer.model, "backbone", trainer.model).base_model.layers[0]
    first_layer.register_forward_pre_hook(lambda _, inputs: counts.append(inputs[0].shape[1]))
    trainer.train()
    return sum(counts)


def packed_by_trl(text: Trainer) -> Timed:
    """The same backbone on the same tokens, with TRL's own packing."""
    ids, config = text.train_dataset.select_columns("input_ids"), copy.deepcopy(text.model.config)
    args = arguments(trl.SFTConfig, len(ids), packing=True, max_length=max(map(len, ids["input_ids"])))
    model = AutoModelForCausalLM.from_config(config, attn_implementation=text.model.config._attn_implementation)
    return OneStep(trl.SFTTrainer(model, args, train_dataset=ids, processing_class=text.processing_class))


def supervised(args: Namespace) -> Iterator[Race]:
    """Times are for 1,000 useful positions, since the methods lay the same rows out at different lengths."""
    tokenizer = lr.build_tokenizer(lr.load_traces(args.train_data, max_rows=500), vocab_size=512)
    padded = patch.multiple(packing, OVERHEAD_ON_CPU=math.inf, OVERHEAD_ON_GPU=math.inf)
    for count, width, layers in sizes(args, *SHAPES):
        rows, peers = lr.load_traces(args.train_data, max_rows=count), {}
        for name in MODEL_OPTIONS:
            thousands = useful_positions(name, rows, tokenizer) / 1000
            trainer = build(name, rows, tokenizer, width, layers, at_once=len(rows))
            if name == "text_cot":
                peers["TRL's `SFTTrainer` with packing, on the text"] = per(thousands, packed_by_trl(trainer))
            ours = per(thousands, OneStep(trainer))
            weights = getattr(trainer.model, "backbone", trainer.model).base_model.num_parameters(
                exclude_embeddings=True
            )
            work = f"`{name}`, 1,000 positions of {len(rows)} rows, {layers} layers of {width}"
            own = {} if name in UNPACKED else {"the same, padded": padded(ours)}
            yield Race(work, ours, own | peers, 6000 * weights / flops_per_second(DTYPE))


def solver(args: Namespace) -> Iterator[Race]:
    def by_hand(model: Any, input_ids: torch.Tensor, labels: torch.Tensor, optimizer: torch.optim.Optimizer) -> None:
        with torch.autocast(DEVICE, DTYPE, enabled=torch.bfloat16 == DTYPE):
            loss = model(input_ids, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    for count, width, layers in sizes(args, *SHAPES):
        config = lr.FlowLMConfig(hidden_size=width, num_hidden_layers=layers, num_attention_heads=width // 64)
        rows, model = lr.generate_sudokus(count, 40, seed="speed"), lr.FlowLMForSequenceSolving(config)
        trainer = lr.SequenceSolvingTrainer(model, arguments(lr.SequenceSolvingConfig, count), rows)
        twin = lr.FlowLMForSequenceSolving(config).to(DEVICE).train()
        ids, labels = (torch.tensor(twin.saved_tokenizer(rows[n][:])["input_ids"]) for n in ("input", "output"))
        plain = timed(by_hand, twin, ids.to(DEVICE), labels.to(DEVICE), torch.optim.AdamW(twin.parameters()))
        with FlopCounterMode(display=False) as counter:
            plain()
        work = f"`flm`, a step on {count} Sudokus, {layers} layers of {width}"
        limit = counter.get_total_flops() / flops_per_second(DTYPE)
        yield Race(work, OneStep(trainer), {"a plain PyTorch loop": plain}, limit)


def grpo(args: Namespace) -> Iterator[Race]:
    """Rewards are random, so that grading takes no time and every answer has a gradient."""

    def reward(prompts: list, **_: Any) -> list[float]:
        return [random.random() for _ in prompts]

    for count in sizes(args, 1, 8):
        traces, (model, tokenizer) = lr.load_traces(args.data, max_rows=count), load_model(args.model, exact=True)
        prompts = Dataset.from_dict({"prompt": [[{"role": "user", "content": text}] for text in traces["prompt"]]})
        if args.twin:
            (text, text_tokenizer), name = load_model(args.twin, exact=True), "the text twin"
            lengths = {"max_completion_length": text.generation_config.max_new_tokens}
        else:
            written = [row["rationale"] + row["answer"] for row in traces]
            tokens = round(statistics.fmean(map(len, tokenizer(written)["input_ids"])))
            text, text_tokenizer = copy.deepcopy(model.backbone), tokenizer
            name = f"the backbone, made to write the rationales' {tokens} tokens"
            lengths = {"max_completion_length": tokens, "generation_kwargs": {"min_new_tokens": tokens}}
        rows, shared = count * GROUP, {"num_generations": GROUP, "learning_rate": 1e-9}
        theirs = arguments(trl.GRPOConfig, rows, **shared, **lengths)
        peer = trl.GRPOTrainer(text, reward, theirs, prompts, processing_class=text_tokenizer)
        shared["generation_kwargs"] = {"num_flow_steps": max(model.config.num_flow_steps, 4)}  # three are stochastic
        ours = lr.ATFGRPOTrainer(model, reward, arguments(lr.ATFGRPOConfig, rows, **shared), prompts)
        yield Race(f"a step on {rows} answers", OneStep(ours), {f"TRL's `GRPOTrainer` on {name}": OneStep(peer)})
