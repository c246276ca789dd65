"""From a table of strings to a solver's batches."""

import math
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn import functional as F
from tqdm.auto import tqdm

from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.solvers.backbones.listed_groups import list_pairs
from latent_reasoning.modeling.solvers.processes.cot import TRACE_END, CoTConfig
from latent_reasoning.modeling.solvers.solver import SequenceSolver, pad_prompts
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, PAD_ID, SEP_ID, list_tokens
from latent_reasoning.modeling.thoughts.backbone_wrapper import IGNORE
from latent_reasoning.tasks.puzzles.solver_data import laid_out, to_examples, with_data

SAMPLE = 20  # so many different puzzles with the same groups are no coincidence


def prepare_examples(dataset: Any, model: SequenceSolver, origin: str) -> Dataset:
    """Checked rows of `input`, `trace` and `output`. The first data set settles the model's `answer_length`."""
    if not isinstance(dataset, Dataset):
        raise ValueError(f"{origin} must be a `datasets.Dataset`, got {type(dataset).__name__}.")
    config = model.config
    examples = to_examples(dataset, config.task, origin)
    if (puzzle := config.puzzle) and puzzle.defines("size_name"):
        config.trained_sizes = sorted({*(config.trained_sizes or []), *map(puzzle.size_name, examples[:]["input"])})
    examples = training_rows(examples, config)
    if config.takes_any_size:
        if not config.has_groups and len(sizes := set(map(len, examples[:]["input"]))) > 1:
            raise ValueError(f"{origin} mixes mazes of {min(sizes)} and {max(sizes)} characters; a batch has one size.")
    elif config.answer_length is None:
        config.answer_length = max(map(len, examples[:]["output"])) + 1
    for number, row in enumerate(tqdm(examples, desc="Checking lengths", delay=3, disable=None), start=1):
        try:
            _check_fit(row, model)
        except ValueError as error:
            raise ValueError(f"{origin}, row {number}: {error}") from None
    if config.has_groups:
        _require_visible_puzzles(examples[:SAMPLE], config, origin)
    return examples


def training_rows(examples: Dataset, config: SolverConfig) -> Dataset:
    """The examples as the network sees them, and their `trace`: what CoT writes before its answer."""
    puzzle = with_data(config.task)
    if puzzle and puzzle.defines("lay_out"):
        pairs, side = list(zip(examples[:]["input"], examples[:]["output"], strict=True)), 0
        if config.takes_any_size and len({len(text) for text, _ in pairs}) == 1:  # one size must stay one size
            side = max(math.isqrt(len(layout.board)) if (layout := config.layout_of(text)) else 0 for text, _ in pairs)
        boards, answers = zip(*(laid_out(config, *pair, side) for pair in pairs), strict=True)
        examples = Dataset.from_dict({"input": boards, "output": answers})
    has_trace = getattr(config, "has_trace", False)
    if not (puzzle and (has_trace or puzzle.defines("to_network"))):
        return examples.add_column("trace", [""] * len(examples))
    rows = tqdm(examples, "Writing rows", delay=3, disable=None)
    return Dataset.from_list([training_row(puzzle, row["input"], row["output"], has_trace) for row in rows])


def training_row(puzzle: Puzzle, text: str, answer: str, has_trace: bool) -> dict[str, str]:
    trace = puzzle.trace(text, answer) + TRACE_END if has_trace else ""
    if TRACE_END in trace[:-1]:
        raise ValueError(f"A trace must not hold {TRACE_END!r}, which marks its end.")
    return {"input": puzzle.to_network(text), "output": puzzle.to_network(answer), "trace": trace}


def _check_fit(row: dict[str, str], model: SequenceSolver) -> None:
    config, prompt_length, output_length = model.config, len(row["input"]) + 1, len(row["output"]) + 1
    for role, text in row.items():
        model.require_known_characters(text, role)
    if config.has_groups:
        return _check_pairs(row, config)
    answer_length = model.answer_length_for(prompt_length)
    if output_length > answer_length or (config.has_boards and output_length < answer_length):
        raise ValueError(f"The output has {output_length - 1} characters, and the model writes {answer_length - 1}.")
    length = prompt_length + len(row["trace"]) + output_length
    if row["trace"] and length > config.max_position_embeddings:
        raise ValueError(f"With its trace it takes {length} tokens, more than `max_position_embeddings`.")


def _check_pairs(row: dict[str, str], config: SolverConfig) -> None:
    token_id = list_tokens(config.characters).index
    places, _, num_positions = list_pairs(config, [*map(token_id, row["input"])])
    if num_positions != len(row["output"]):
        raise ValueError(
            f"The output has {len(row['output'])} characters, and `groups` names {num_positions} positions."
        )
    named = set(places.tolist())
    for position, symbol in enumerate(row["output"]):
        if position * config.vocab_size + token_id(symbol) not in named:
            raise ValueError(f"The output has {symbol!r} at position {position}, and no group holds that pair.")


def _require_visible_puzzles(rows: dict[str, list[str]], config: Any, origin: str) -> None:
    unlike_answer = {
        text for text, answer in zip(rows["input"], rows["output"], strict=True) if len(text) != len(answer)
    }
    groups = {repr(config.puzzle.groups(config.puzzle.from_network(text))) for text in unlike_answer}
    if len(unlike_answer) == SAMPLE and len(groups) == 1:
        raise ValueError(
            f"{origin}: the network cannot tell these puzzles apart. Their `groups` are all the same, and it reads "
            "clues only from a puzzle that is as long as its answer. Put the clues into groups of a kind of their own."
        )


class SolverCollator:
    """Gives the model's inputs, and the `answers` that evaluation compares with.

    After `keep_shape`, batches are as wide as the widest of some examples, so that one compiled graph serves them.
    """

    def __init__(self, config: SolverConfig) -> None:
        self.config = config
        self.prompt_width = self.written_width = 0
        self.token_ids = {token: index for index, token in enumerate(list_tokens(config.characters))}

    def keep_shape(self, examples: Dataset) -> None:
        columns = examples[:]
        self.prompt_width = 1 + max(map(len, columns["input"]))
        self.written_width = 1 + max(len(a) + len(b) for a, b in zip(columns["trace"], columns["output"], strict=True))

    def __call__(self, rows: list[dict[str, str]]) -> dict[str, Tensor]:
        input_ids = pad_prompts([self._encode(row["input"], SEP_ID) for row in rows])
        input_ids = F.pad(input_ids, (max(0, self.prompt_width - input_ids.shape[1]), 0), value=PAD_ID)
        # A denoiser cannot know an answer's length in advance, so it learns to fill the rest with [EOS].
        labels = answers = _pad(
            [self._encode(row["output"], EOS_ID) for row in rows], EOS_ID, self.config.answer_length
        )
        if self.config.model_type == CoTConfig.model_type:
            written = [self._encode(row["trace"] + row["output"], EOS_ID) for row in rows]
            labels = _pad(written, IGNORE, self.written_width)
        return {
            "input_ids": input_ids,
            "attention_mask": (input_ids != PAD_ID).long(),
            "labels": labels,
            "answers": answers,
        }

    def _encode(self, text: str, last_id: int) -> list[int]:
        return [*map(self.token_ids.__getitem__, text), last_id]


def _pad(rows: list[list[int]], filler: int, length: int | None = None) -> Tensor:
    length = max(length or 0, *map(len, rows))
    return torch.tensor([row + [filler] * (length - len(row)) for row in rows])
