"""Times every interface and trainer, on a small and a large input, beside its peer and the machine's limit.

Run it on an idle machine, from the repository's root. It uses a GPU if there is one, and downloads nothing by default.
Other flags, such as `--compile`, are options of `generate` in the parts `generate`, `pipeline`, `thought` and `twin`.
For llama.cpp, give `--model` and `--twin` as GGUF exports, with `--parts thought twin`.
"""

import argparse
import contextlib
import sys

import datasets
import transformers

from benchmarks.result_files import add_record_argument, report
from benchmarks.speed import answering, training
from benchmarks.speed.timing import HEADER
from latent_reasoning.recipes.recipe_files import parse_flags

PARTS = {
    "generate": answering.generate,
    "pipeline": answering.pipeline,
    "thought": answering.thought,
    "twin": answering.twin,
    "start": answering.start,
    "run": answering.run,
    "eval": answering.evaluate,
    "serve": answering.serve,
    "solve": answering.solve,
    "train": training.supervised,
    "train_solver": training.solver,
    "grpo": training.grpo,
}


def main(argv: list[str] | None = None) -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter, allow_abbrev=False)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--model", default="multiplication", help="a trained ATF model")
    parser.add_argument("--data", default="multiplication", help="its problems: a built-in task, a file or a Hub id")
    parser.add_argument("--twin", help="its trained text twin; without one, the part `twin` is left out")
    parser.add_argument("--solver", default="sudoku", help="a trained Sudoku solver")
    parser.add_argument("--train_data", default="routes", help="rows of mixed lengths, with their rationales")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"])
    add_record_argument(parser)
    args, flags = parser.parse_known_args(argv)
    args.options = parse_flags(flags)
    transformers.logging.set_verbosity_error()
    datasets.disable_progress_bars()
    table = [HEADER]
    with contextlib.redirect_stdout(None):  # the commands and the trainers print
        for part in args.parts:
            for race in PARTS[part](args):
                for row in race.rows(args.rounds):
                    table.append((part, *row))
                    print(*table[-1], sep=" | ", file=sys.stderr)
    report([table], args.record)


if __name__ == "__main__":
    main()
