"""Times each path against its baseline. Run it on an idle machine, from the repository's root."""

import argparse
import platform

import torch
import transformers

from benchmarks.speed.denoising import flm
from benchmarks.speed.generation import Generation
from benchmarks.speed.growth import growth
from benchmarks.speed.setups import SETUPS
from benchmarks.speed.training import sft

GENERATION = ("thought", "tokens", "end_to_end", "samples")
OTHERS = {"sft": sft, "flm": flm, "growth": growth}
PARTS = [*GENERATION, *OTHERS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--setup", choices=SETUPS, default="cpu", help="`tiny` only shows that everything runs")
    args = parser.parse_args()
    setup = SETUPS[args.setup]
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    machine = torch.cuda.get_device_name() if setup.device == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"{machine}, {platform.machine()}, torch {torch.__version__}, transformers {transformers.__version__}")
    print("Each figure is a median, with the least and the greatest in brackets.")
    generation = Generation(setup) if set(args.parts) & set(GENERATION) else None
    for part in (part for part in GENERATION if part in args.parts):
        print(part)
        getattr(generation, part)()
    del generation
    torch.cuda.empty_cache()
    for part in (part for part in OTHERS if part in args.parts):
        print(part)
        OTHERS[part](setup)


if __name__ == "__main__":
    main()
