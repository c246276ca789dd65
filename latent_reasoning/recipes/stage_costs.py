"""A formula for a stage's tokens, FLOPs and memory, from its model's config and the lengths of its rows."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedConfig, TrainingArguments

from latent_reasoning.modeling.core.text_options import DEFAULT_MAX_NEW_TOKENS
from latent_reasoning.modeling.thoughts.backbone_wrapper import LOGITS_AT_ONCE, PLAIN_LOGITS
from latent_reasoning.recipes.stage import Outline, Stage


@dataclass
class Cost:
    """A whole stage's. A device's bytes are `memory`, or `sharded` under FSDP2. Only real steps give `seconds`."""

    name: str
    precision: str
    rows: int
    steps: int
    tokens: float
    flops: float
    memory: float
    sharded: float
    seconds: float | None = None


class Lengths(NamedTuple):
    """For each row, the positions that the backbone reads, in `parts` sequences, and those of them with logits.

    Thoughts that are fed back one by one each keep a copy of the keys and values before them: `copied` positions.
    """

    read: np.ndarray
    scored: np.ndarray
    parts: int = 1
    copied: int = 0


class Network:
    """A model's sizes. Its backbone is taken for a stack of Transformer layers."""

    def __init__(self, config: PreTrainedConfig) -> None:
        with torch.device("meta"):
            model = AutoModel.from_config(config)
        self.text = text = config.get_text_config().get_text_config()
        stacks = [module for module in model.backbone.modules() if isinstance(module, nn.ModuleList)]
        self.weights, self.backbone = _size(model), _size(model.backbone)
        self.layer = max(map(_size, stacks), default=self.backbone) / text.num_hidden_layers
        self.layers = text.num_hidden_layers * (getattr(text, "num_training_loops", 0) or getattr(text, "num_loops", 1))
        self.width, self.head = text.hidden_size, text.vocab_size * text.hidden_size
        self.mlp = getattr(text, "intermediate_size", None) or 4 * self.width
        # How many tensors of that size an MLP keeps: a solver's, GPT-2's with its unfused GELU, or a gated one.
        self.mlp_tensors = 2 if text is config else 5 if text.model_type == "gpt2" else 4

    def forward_flops(self, lengths: Lengths) -> float:
        """A row's, without padding: two for each weight that a position meets, and attention."""
        position = 2 * self.layer + 4 * self.width * lengths.read / lengths.parts
        return float(np.mean(self.layers * lengths.read * position + 2 * self.head * lengths.scored))

    def activations(self, lengths: Lengths, args: TrainingArguments) -> float:
        """The bytes that the longest batch keeps for its backward pass. Autocast halves all but those of the norms."""
        size, vocabulary = args.per_device_train_batch_size, self.text.vocab_size
        layer = 4 * 4 * self.width + compute_bytes(args) * (6 * self.width + self.mlp_tensors * self.mlp)
        kept = self.layers * 4 * self.width + layer if args.activation_checkpointing else self.layers * layer
        copies = lengths.copied * self.layers * 2 * self.width * compute_bytes(args)
        scored = size * lengths.scored.max()
        if self.text.model_type in PLAIN_LOGITS:  # their logits are made a chunk at a time
            scored = min(scored, max(LOGITS_AT_ONCE // vocabulary, self.width))
        return size * (lengths.read.max() * kept + copies) + 3 * 4 * vocabulary * scored

    def cache(self, positions: float, args: TrainingArguments) -> float:
        heads = self.text.num_attention_heads
        size = getattr(self.text, "head_dim", None) or self.width // heads
        return (
            positions * self.layers * 2 * getattr(self.text, "num_key_value_heads", heads) * size * compute_bytes(args)
        )


def estimate(stage: Stage, outline: Outline, codec: PreTrainedConfig | None, rows: Dataset, num_devices: int) -> Cost:
    """`rows` are a sample of the stage's, with its longest. `codec` is the config of the CR-VAE that it uses or is."""
    args, network = stage.args, Network(outline.config)
    lengths = _lengths(stage, outline, codec, rows)
    count = len(stage.data["train_dataset"])
    repeats = getattr(args, "num_generations", 1) * getattr(args, "num_iterations", 1)
    at_once = args.per_device_train_batch_size * args.gradient_accumulation_steps * num_devices
    per_epoch = math.ceil(count * repeats / at_once)
    steps = args.max_steps if args.max_steps > 0 else math.ceil(args.num_train_epochs * per_epoch)
    seen = count * repeats * steps / per_epoch
    # The backward pass costs two forward passes, or one where the weights are frozen. Rollouts cost one more.
    passes = (2 if stage.options.get("lora") else 3) + bool(args.activation_checkpointing) + (stage.name == "atf_grpo")
    tokens, flops = seen * float(lengths.read.mean()), seen * passes * network.forward_flops(lengths)
    precision = "bfloat16" if args.bf16 else "float16" if args.fp16 else "float32"
    return Cost(stage.name, precision, count, steps, tokens, flops, *_memory(stage, network, lengths, num_devices))


def compute_bytes(args: TrainingArguments) -> int:
    return 2 if args.bf16 or args.fp16 else 4


def _size(module: nn.Module) -> int:
    return sum(map(Tensor.numel, module.parameters()))


def _lengths(stage: Stage, outline: Outline, codec: Any, rows: Dataset) -> Lengths:
    def count(column: str) -> np.ndarray:
        texts = list(map(str, rows[column][:]))
        return np.array(list(map(len, outline.tokenizer(texts)["input_ids"] if outline.tokenizer else texts)))

    config, args = outline.config, stage.args
    if outline.tokenizer is None:
        return Lengths((count("input") + count("output")) / config.patch_size, count("output"))
    prompt = count("prompt")
    if stage.name == "atf_grpo":  # an upper bound: every rollout uses all its thoughts and tokens
        answer = np.full_like(prompt, args.max_completion_length or DEFAULT_MAX_NEW_TOKENS)
        return Lengths(
            prompt + (args.generation_kwargs or {}).get("max_thoughts", config.max_thoughts) + answer, answer
        )
    rationale, answer = np.minimum(count("rationale"), args.max_rationale_length), count("answer") + 1
    thoughts = np.ceil(rationale / codec.chunk_size) * codec.registers_per_chunk if codec else 0
    copied = getattr(config, "max_thoughts", 0) * prompt.max()
    return {
        "crvae": Lengths(prompt + 2 * (rationale + thoughts), rationale, 2),  # the decoder does not read the prompt
        "atf": Lengths(prompt + thoughts + answer, thoughts + answer),
        "codi": Lengths(2 * (prompt + answer) + rationale, rationale + 2 * answer, 2, copied),  # teacher and student
        "coconut": Lengths(prompt + rationale + answer, rationale + answer, 1, copied),
    }.get(stage.name, Lengths(prompt + rationale + answer, rationale + answer))


def _memory(stage: Stage, network: Network, lengths: Lengths, num_devices: int) -> tuple[float, float]:
    """A device's bytes in the longest batch: with the whole model, and under FSDP2."""
    args, lora, trained = stage.args, stage.options.get("lora"), network.weights
    if lora:
        adapter = lora.get("r", 8) * network.layers * (11 * network.width + 3 * network.mlp)
        trained = network.weights - network.backbone + adapter
    stored = 2 if "16" in str((args.model_init_kwargs or {}).get("dtype")) else 4
    copies = 1 + bool(getattr(args, "ema_decay", 0)) + bool(getattr(args, "beta", 0) and not lora)
    gradients = 4 * trained
    resident = stored * copies * network.weights + 2 * gradients  # with AdamW's two moments
    # The embeddings' and the head's gradients are made whole, in both precisions, before they are added.
    working = network.activations(lengths, args) + (0 if lora else 10 * network.head)
    if stage.name == "atf_grpo":
        rollouts = args.per_device_train_batch_size * args.steps_per_generation
        working = max(working, network.cache(rollouts * lengths.read.max(), args))
    # FSDP2 gathers the weights outside the layers and those of two layers, and each passes through a buffer.
    gathered = 3 * compute_bytes(args) * (network.weights - network.layer * max(network.layers - 2, 0))
    sharded = (resident + gradients) / num_devices + gathered + working
    if compute_bytes(args) < stored:  # autocast's copy of the weights, of which checkpointing keeps only the head's
        working += 2 * (network.head if args.activation_checkpointing else network.weights)
    if args.gradient_accumulation_steps == num_devices == 1:  # gradients then grow only as activations are freed
        return resident + max(gradients, working), sharded
    sharded += compute_bytes(args) * trained * (args.gradient_accumulation_steps > 1)  # kept whole while they add up
    return resident + gradients * (1 + (num_devices > 1)) + working, sharded  # DDP's buckets hold them again
