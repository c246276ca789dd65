"""Times each path against its baseline. Run it on an idle machine, from the repository's root."""

import argparse
import platform
from collections.abc import Callable
from functools import partial

import torch
import transformers

from benchmarks.result_files import add_record_argument, report
from benchmarks.speed.denoising import flm
from benchmarks.speed.generation import Generation
from benchmarks.speed.growth import growth
from benchmarks.speed.setups import SETUPS
from benchmarks.speed.sudokus import sudokus
from benchmarks.speed.timing import FIGURES
from benchmarks.speed.training import sft

GENERATION = ("thought", "tokens", "end_to_end", "samples")
OTHERS = {"sft": sft, "flm": flm, "sudokus": sudokus, "growth": growth}
PARTS = [*GENERATION, *OTHERS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--setup", choices=SETUPS, default="cpu", help="`tiny` only shows that everything runs")
    add_record_argument(parser)
    args = parser.parse_args()
    setup = SETUPS[args.setup]
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    machine = torch.cuda.get_device_name() if setup.device == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"{machine}, {platform.machine()}, torch {torch.__version__}, transformers {transformers.__version__}")
    print("Each figure is a median, with the least and the greatest in brackets.")
    table = [("Part", "Of", "Figure")]

    def run(part: str, work: Callable[[], None]) -> None:
        print(part)
        work()
        table.extend((part, *figure) for figure in FIGURES)
        FIGURES.clear()

    generation = Generation(setup) if set(args.parts) & set(GENERATION) else None
    for part in (part for part in GENERATION if part in args.parts):
        run(part, getattr(generation, part))
    del generation
    torch.cuda.empty_cache()
    for part in (part for part in OTHERS if part in args.parts):
        run(part, partial(OTHERS[part], setup))
    report([table], args.record)


if __name__ == "__main__":
    main()
