"""Dry-runs each paper-size recipe for the hardware that its header names. Nothing is downloaded.

python benchmarks/paper_hardware.py [RECIPE.yaml ...] [--record paper_hardware]
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from datasets import Dataset
from result_files import ROOT, add_record_argument, report
from transformers import AutoConfig

from latent_reasoning.data.tokenizer import build_tokenizer
from latent_reasoning.recipes.dry_run import dry_run
from latent_reasoning.recipes.recipe import plan_stages
from latent_reasoning.recipes.recipe_files import read_recipe
from latent_reasoning.recipes.stage import Options
from latent_reasoning.tasks.puzzles.mazes import generate_mazes

RECIPES = sorted(
    file
    for folder in ("atf_paper", "baselines", "flm_paper")
    for file in (ROOT / "examples/recipes" / folder).glob("*.yaml")
    if not file.name.startswith("table")
)
HARDWARE = re.compile(r"(\d+) GPUs? of (\d+) GB( with fsdp2\.yaml)?")
USABLE = 0.8  # the rest is for the allocator and the driver

SIZES = "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads head_dim"
BACKBONES = {  # the type, whether the embeddings are tied, and SIZES
    "Qwen/Qwen3-1.7B-Base": ("qwen3", True, 151_936, 2048, 6144, 28, 16, 8, 128),
    "Qwen/Qwen3-4B-Base": ("qwen3", True, 151_936, 2560, 9728, 36, 32, 8, 128),
    "meta-llama/Llama-3.1-8B": ("llama", False, 128_256, 4096, 14_336, 32, 32, 8, 128),
    "meta-llama/Llama-3.2-1B-Instruct": ("llama", True, 128_256, 2048, 8192, 16, 32, 8, 64),
}


class Traces(NamedTuple):
    """Lengths are the tokens of a prompt, a rationale and an answer. Without `typical`, every row is the longest."""

    rows: int
    longest: tuple[int, int, int]
    typical: tuple[int, int, int] | None = None


TRACES = {
    "whynlp/gsm8k-aug": Traces(385_000, (200, 128, 8), (50, 25, 2)),
    "prosqa_train.json": Traces(18_000, (700, 80, 10), (400, 40, 8)),
    "hkust-nlp/dart-math-hard": Traces(585_000, (512, 1024, 1280)),
    "agentica-org/DeepScaleR-Preview-Dataset": Traces(40_000, (512, 1, 1)),
}
MIXTURE = Traces(1_000_000, (512, 4096, 2048))


def measure(recipe: Path) -> list[list[object]]:
    hardware = named_hardware(recipe)
    options = read_recipe(str(recipe), [])
    with tempfile.TemporaryDirectory() as folder:
        stand_in = _with_puzzles if "data" in options else _with_traces
        small, rows = stand_in(options, Path(folder))
        costs = dry_run(small, int(hardware[1]))
    table = []
    for cost in costs:
        memory = (cost.sharded if hardware[3] else cost.memory) / 1e9
        own = options["crvae"] if cost.name == "crvae" else options
        flops = cost.flops * (1 if "max_steps" in own else rows / cost.rows)
        fits = "yes" if memory <= USABLE * int(hardware[2]) else "no"
        name = f"{recipe.parent.name}/{recipe.stem}"
        table.append([name, hardware[0], cost.name, f"{rows:,}", f"{flops:.1e}", f"{memory:.1f}", fits])
    return table


def named_hardware(recipe: Path) -> re.Match[str]:
    if (hardware := HARDWARE.search(recipe.read_text(encoding="utf-8"))) is None:
        raise ValueError(f"{recipe} names no hardware, such as `1 GPU of 80 GB`.")
    return hardware


def _with_puzzles(options: Options, folder: Path) -> tuple[Options, int]:
    """All the puzzles of a set are equally long, so one batch of them stands for it."""
    if options.get("task") == "sudoku":
        solved = "".join(str((3 * row + row // 3 + column) % 9 + 1) for row in range(9) for column in range(9))
        one, rows = {"input": "0" + solved[1:], "output": solved}, 1_000_000
    else:
        one, rows = generate_mazes(int(options["data"].removeprefix("maze")), 1, 0, 0)["train"][0], 10_000
    Dataset.from_list([one] * options["per_device_train_batch_size"]).to_json(file := str(folder / "puzzles.jsonl"))
    return {"task": "maze", **options, "data": file, "eval_data": file, "paper_split": False}, rows


def _with_traces(options: Options, folder: Path) -> tuple[Options, int]:
    traces = MIXTURE if isinstance(options["dataset_name"], list) else TRACES[options["dataset_name"]]
    lengths = [traces.longest] * 32 if traces.typical is None else [traces.longest] * 2 + [traces.typical] * 198
    rows = Dataset.from_list(
        [{"prompt": "1" * p, "rationale": ("1234567\n" * r)[: r - 1] + "8", "answer": "1" * a} for p, r, a in lengths]
    )
    rows.to_json(file := str(folder / "traces.jsonl"))
    source = _save_stand_in(options["model_name_or_path"], rows.take(1), folder / "model")
    kept = {name: value for name, value in options.items() if name != "answer_style"}
    return {**kept, "dataset_name": file, "model_name_or_path": source}, traces.rows


def _save_stand_in(name: str, rows: Dataset, folder: Path) -> str:
    """A config of the model's sizes, and a tokenizer with a token for each byte."""
    if name.startswith("runs/"):
        [earlier] = [o for o in (read_recipe(str(file), []) for file in RECIPES) if o["output_dir"] == name]
        if earlier["method"] == "text_cot":
            return _save_stand_in(earlier["model_name_or_path"], rows, folder)
        stage = plan_stages({**_with_traces(earlier, folder / "earlier")[0], "use_cpu": True})[-1]
        parts = list(stage.outline({"train_dataset": rows}))
    else:
        tokenizer = build_tokenizer(rows, vocab_size=258)
        options = {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
        if name == "openai-community/gpt2":
            return _save([AutoConfig.for_model("gpt2", **options), tokenizer], folder)
        kind, is_tied, *sizes = BACKBONES[name]
        options |= dict(zip(SIZES.split(), sizes, strict=True), tie_word_embeddings=is_tied)
        parts = [AutoConfig.for_model(kind, max_position_embeddings=32_768, **options), tokenizer]
    return _save(parts, folder)


def _save(parts: list, folder: Path) -> str:
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipes", nargs="*", type=Path, default=RECIPES)
    add_record_argument(parser)
    args = parser.parse_args()
    header = ["Recipe", "Hardware", "Stage", "Rows", "FLOPs", "GB a GPU", "Fits"]
    report([[header, *(row for recipe in args.recipes for row in measure(recipe))]], args.record)
