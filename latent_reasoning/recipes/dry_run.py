"""What a recipe would cost: by a few real steps in a temporary folder where they fit here, and else by a formula."""

import sys
import tempfile
from time import perf_counter
from typing import Any

import numpy as np
import psutil
import torch
from datasets import Dataset
from transformers import AutoConfig, AutoModel, PrinterCallback, TrainerControl, TrainerState, TrainingArguments

from latent_reasoning.hub_cards.card import markdown_table
from latent_reasoning.modeling.core.options import require_int
from latent_reasoning.recipes.pace import TIMED_STEPS, Pace, duration
from latent_reasoning.recipes.recipe import forget_last_trainer, plan_stages
from latent_reasoning.recipes.stage import Options, Stage
from latent_reasoning.recipes.stage_costs import Cost, estimate
from latent_reasoning.trainers.atf.encoding import encode_dataset

SAMPLE_ROWS = 256
USABLE = 0.8  # of a device's memory
QUIET = {"push_to_hub": False, "report_to": [], "disable_tqdm": True, "load_best_model_at_end": False}
QUIET |= {"eval_strategy": "no", "save_strategy": "no", "logging_strategy": "no"}
TIMED = f"Time and memory are from {TIMED_STEPS} real steps. Validation and saving add to the time."
ESTIMATED = "No step was taken, so there is no time. Memory is a formula's, for one device: leave a fifth free."


class FewSteps(Pace):
    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        super().on_step_end(args, state, control)
        control.should_training_stop |= len(self.seconds) == TIMED_STEPS


def dry_run(options: Options, num_gpus: int | None = None) -> list[Cost]:
    """Checks the options, reads the data, and sizes each stage: for this machine, or for GPUs that have bfloat16."""
    if torch.distributed.is_torchelastic_launched():
        raise ValueError("A dry run takes one process: start it without a launcher, and pass `--num_gpus`.")
    if num_gpus is not None:
        require_int("num_gpus", num_gpus, 1)
        options = _for_gpus({"bf16": True, **options})
    with tempfile.TemporaryDirectory() as folder:
        options = {**options, "output_dir": folder}
        if isinstance(options.get("crvae"), dict):
            options["crvae"] = {name: value for name, value in options["crvae"].items() if name != "output_dir"}
        stages = plan_stages(options)
        costs = _estimate_all(stages, num_gpus or 1)
        if num_gpus is None and max(cost.memory for cost in costs) < USABLE * _free_bytes(stages[-1].args.device):
            for stage, cost in zip(stages, costs, strict=True):
                forget_last_trainer(options)
                cost.seconds = _rehearse(stage, cost, is_last=stage is stages[-1])
                cost.memory = _peak_bytes(stage.args.device)
    return costs


def cost_report(costs: list[Cost], num_devices: int) -> str:
    devices = ["Memory"] if num_devices == 1 else [f"Memory, DDP on {num_devices}", f"Memory, FSDP2 on {num_devices}"]
    header = ["Stage", "Precision", "Rows", "Steps", "Tokens", "FLOPs", *devices, "Time"]
    rows = []
    for cost in costs:
        counts = f"{cost.rows:,}", f"{cost.steps:,}", f"{cost.tokens:.2e}", f"{cost.flops:.2e}"
        sizes = [f"{size / 1e9:.1f} GB" for size in (cost.memory, cost.sharded)[: len(devices)]]
        rows.append([cost.name, cost.precision, *counts, *sizes, duration(cost.seconds) if cost.seconds else ""])
    total = sum(cost.seconds or 0 for cost in costs)
    note = f"The run will take about {duration(total)}. {TIMED}" if total else ESTIMATED
    return f"{markdown_table(header, *rows)}\n{note}"


def _for_gpus(options: Options) -> Options:
    """With stand-ins of the same size for what only a GPU has, so that the options can be checked here."""
    changes: Options = {"use_cpu": True}
    if options.get("fp16"):
        changes |= {"fp16": False, "bf16": True}
    if "flash" in str(options.get("attn_implementation")):
        changes["attn_implementation"] = "sdpa"
    sections = {name: _for_gpus(options[name]) for name in ["crvae"] if isinstance(options.get(name), dict)}
    return {name: value for name, value in {**options, **changes, **sections}.items() if name != "tf32"}


def _estimate_all(stages: list[Stage], num_devices: int) -> list[Cost]:
    outlines = [stage.outline(stage.data) for stage in stages]
    codec = outlines[0].config if stages[0].name == "crvae" else None
    if codec is None and (source := stages[0].starts_from.get("crvae")):
        codec = AutoConfig.from_pretrained(source, trust_remote_code=False)
    rows = _evenly_by_length(stages[-1].data["train_dataset"], SAMPLE_ROWS)
    return [estimate(stage, outline, codec, rows, num_devices) for stage, outline in zip(stages, outlines, strict=True)]


def _rehearse(stage: Stage, cost: Cost, is_last: bool) -> float:
    """The seconds that the whole stage would take. Its few steps see each row of a sample, and so the longest."""
    args = stage.args
    vars(args).update(QUIET, max_steps=cost.steps)
    at_once = args.per_device_train_batch_size * args.gradient_accumulation_steps
    rows = _evenly_by_length(stage.data["train_dataset"], min(TIMED_STEPS, cost.steps) * at_once)
    encoding = 0.0
    if source := stage.starts_from.get("crvae"):
        codec, start = AutoModel.from_pretrained(source).to(args.device), perf_counter()
        half = torch.bfloat16 if args.bf16 else torch.float16 if args.fp16 else None
        options = {"batch_size": args.encoding_batch_size, "max_rationale_length": args.max_rationale_length}
        rows = encode_dataset(rows, codec, cache_dir=args.output_dir, autocast_dtype=half, **options)
        encoding = (perf_counter() - start) * cost.rows / len(rows)
    start = perf_counter()
    trainer = stage.build_trainer(stage.build_model(stage.data), {"train_dataset": rows})
    trainer.pop_callback(PrinterCallback)
    trainer.add_callback(pace := FewSteps())
    trainer.train()
    seconds = encoding + perf_counter() - start + (cost.steps - len(pace.seconds)) * pace.seconds_per_step
    if not is_last:
        trainer.save_model()
    return seconds


def _evenly_by_length(rows: Dataset, count: int) -> Dataset:
    """A sample with the set's spread of lengths, and with its longest row."""
    if len(rows) <= count:
        return rows
    lengths = [
        sum(len(str(cell)) for cell in row) for part in rows.iter(1000) for row in zip(*part.values(), strict=True)
    ]
    return rows.select(np.argsort(lengths)[np.linspace(len(rows) - 1, 0, count).round().astype(int)])


def _free_bytes(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available


def _peak_bytes(device: torch.device) -> int:
    """The most that this process has held so far, as the run's own would have."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
