"""`latent-reasoning demo`."""

import argparse

from huggingface_hub import ModelCard

from latent_reasoning.checkpoints import bundled, bundled_names
from latent_reasoning.cli.loading import load_pipeline
from latent_reasoning.cli.run import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo takes none."""


def run(args: argparse.Namespace, extra: list[str]) -> None:
    if extra:
        raise ValueError(f"`demo` takes no arguments, got {' '.join(extra)}.")
    for name in bundled_names():
        pipe = load_pipeline(bundled(name))
        print(f"== {name}: {type(pipe.model).__name__}, {pipe.model.num_parameters():,} parameters ==")
        for example in ModelCard(pipe.model.saved_card).data["widget"]:
            print(f"\n{example['text']}")
            show(pipe, pipe(example["text"], seed=0))
