"""The puzzles that a solver's `config.task` may name without a file of the user's."""

import functools

from latent_reasoning.modeling.core.options import require_choice
from latent_reasoning.modeling.core.own_code import lookup
from latent_reasoning.modeling.puzzles.countdown import Countdown  # travels if used
from latent_reasoning.modeling.puzzles.maze_rules import Maze, MazeHard  # travels if used
from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.puzzles.sudoku_rules import Sudoku  # travels if used

Task = str | type[Puzzle] | None
RULES: dict[str, Puzzle] = {cls.name: cls() for cls in (Maze, Sudoku, MazeHard, Countdown) if cls is not None}


def find_puzzle(task: Task | Puzzle) -> Puzzle | None:
    """The puzzle of a name in `RULES`, of a user's class, or of a reference to one that has been loaded."""
    if isinstance(task, str) and not hasattr(task, "value"):
        require_choice("task", task, RULES)
    found = lookup(task, RULES) if isinstance(task, str) else task
    return _instance(found) if isinstance(found, type) else found


@functools.cache
def _instance(puzzle_class: type[Puzzle]) -> Puzzle:
    if not hasattr(puzzle_class, "accepts"):  # `issubclass` is false under remote loading
        raise ValueError(f"The task {puzzle_class.__name__} must be a subclass of `latent_reasoning.Puzzle`.")
    if not (puzzle := puzzle_class()).defines("is_solved"):
        raise ValueError(f"The task {puzzle_class.__name__} needs the method `is_solved(self, puzzle, answer)`.")
    return puzzle
