"""A dry run's memory against the resident memory of real training on the CPU. It reads Linux's /proc.

python benchmarks/dry_run_accuracy.py [--record dry_run_accuracy]
"""

import argparse
import ctypes
import gc
import re
import tempfile
from pathlib import Path

from datasets import Dataset
from result_files import add_record_argument, report

from latent_reasoning.recipes.dry_run import dry_run
from latent_reasoning.recipes.recipe import plan_stages, prepare_trainer
from latent_reasoning.recipes.stage import Options

SIZES = [(128, 4, 16), (768, 3, 1)]  # width, layers, rows in a batch: mostly activations, then mostly weights
M_MMAP_THRESHOLD = -3


def measure(width: int, layers: int, batch_size: int) -> tuple[float, int]:
    """The estimated bytes, and the most by which the process grows in two steps."""
    # Otherwise glibc keeps freed blocks, and the run would reuse those of the one before it unseen.
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 65_536)
    with tempfile.TemporaryDirectory() as folder:
        prepare_trainer(plan_stages(_recipe(folder, 64, 1, 1))[0]).train()  # loads the libraries' code
        options = _recipe(folder, width, layers, batch_size)
        [cost] = dry_run(options, num_gpus=1)  # by the formula
        gc.collect()
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before = _status("VmRSS")
        prepare_trainer(plan_stages(options)[0]).train()
        return cost.memory, _status("VmHWM") - before


def _recipe(folder: str, width: int, layers: int, batch_size: int) -> Options:
    rows = [{"prompt": "1" * 40, "rationale": "2" * 80, "answer": "3"}] * 2 * batch_size
    Dataset.from_list(rows).to_json(file := f"{folder}/rows{batch_size}.jsonl")
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    return {
        **{"method": "crvae", "output_dir": folder, "dataset_name": file, "save_strategy": "no"},
        **{"use_cpu": True, "bf16": False, "disable_tqdm": True, "max_steps": 2},
        "backbone_config": {"model_type": "llama", "num_attention_heads": width // 64, **sizes},
        "per_device_train_batch_size": batch_size,
    }


def _status(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_record_argument(parser)
    args = parser.parse_args()
    table: list[list[object]] = [["Width", "Layers", "Batch", "Estimate, MB", "Real, MB", "Error"]]
    for size in SIZES:
        estimate, real = measure(*size)
        table.append([*size, round(estimate / 1e6), round(real / 1e6), f"{estimate / real - 1:+.0%}"])
    report([table], args.record)
