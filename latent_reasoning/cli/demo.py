"""`latent-reasoning demo`."""

import argparse

from huggingface_hub import ModelCard
from rich.console import Console

from latent_reasoning.checkpoints import bundled
from latent_reasoning.cli.boards import draw_board
from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.cli.run import show

SHOWN = ("arithmetic", "routes", "maze", "sudoku")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo takes none."""


def run(args: argparse.Namespace, extra: list[str]) -> None:
    if extra:
        raise ValueError(f"`demo` takes no arguments, got {' '.join(extra)}.")
    console = Console(markup=False, highlight=False, soft_wrap=True)
    for name in SHOWN:
        pipe = load_pipeline(bundled(name))
        print(f"== {name}: {type(pipe.model).__name__}, {pipe.model.num_parameters():,} parameters ==")
        for example in ModelCard(pipe.model.saved_card).data["widget"]:
            text, task = example["text"], getattr(pipe.model.config, "task", None)
            result = pipe(text, seed=0)
            boards = [draw_board(task, cells, plain=not console.is_terminal) for cells in (text, result["answer"])]
            if all(boards):
                details = f"valid: {result['valid']}, num_evaluations: {result['num_evaluations']}"
                console.print("", boards[0], "", boards[1], f"({details})", sep="\n")
            else:
                console.print("", text, sep="\n")
                show(pipe, result)
