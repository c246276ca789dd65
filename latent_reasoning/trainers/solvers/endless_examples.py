"""Training rows that a puzzle's generator makes as they are needed, so that no run is too long for its data."""

import random
from collections.abc import Iterable

from torch.utils.data import Dataset

from latent_reasoning.modeling.puzzles.puzzle import PATIENCE, SPLIT_SIZES
from latent_reasoning.modeling.solvers.solver import SequenceSolver
from latent_reasoning.tasks.puzzles.solver_data import parse_generator, with_data
from latent_reasoning.trainers.solvers.solver_batches import training_row


class EndlessExamples(Dataset):
    """A row depends on the seed and its index alone, so workers make them side by side, and a resumed run the same.

    A draw is repeated if it is in the generator's validation or test split, is one of the network's inputs in
    `evaluated`, or does not fit the model.
    """

    def __init__(
        self, source: str, model: SequenceSolver, seed: int, length: int, evaluated: Iterable[str] = ()
    ) -> None:
        generator, puzzle = parse_generator(source, model.config.task), with_data(model.config.task)
        if not (generator and generator[0] == model.config.task and puzzle and puzzle.defines("generate")):
            raise ValueError(f"`endless` needs a task with `generate`, and its name and size in place of {source!r}.")
        self.source, self.puzzle, self.sizes, self.seed, self.length = source, puzzle, generator[1], seed, length
        config = model.config
        self.has_trace, self.characters = getattr(config, "has_trace", False), set(config.characters)
        self.answer_length, self.positions = config.answer_length, config.max_position_embeddings
        if config.has_groups:
            self.answer_length = self.positions // 2
        self.held_out = set(evaluated) | {
            puzzle.to_network(text)
            for size in self.sizes
            for split in ("validation", "test")
            for text, _ in puzzle.examples(size, split, SPLIT_SIZES[split])
        }

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> dict[str, str]:
        rng, size = random.Random(self.seed << 64 | index), self.sizes[index % len(self.sizes)]
        for _ in range(PATIENCE):
            row = training_row(self.puzzle, *self.puzzle.generate(size, rng), self.has_trace)
            if row["input"] not in self.held_out and self._fits(row):
                return row
        raise ValueError(f"{PATIENCE:,} puzzles of {self.source} in a row were held out or did not fit the model.")

    def _fits(self, row: dict[str, str]) -> bool:
        answer_length = self.answer_length or len(row["input"]) + 1
        written = max(answer_length, len(row["trace"]) + len(row["output"]) + 1)
        is_short = len(row["output"]) < answer_length and len(row["input"]) + 1 + written <= self.positions
        return is_short and self.characters.issuperset("".join(row.values()))
