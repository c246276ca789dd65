"""What all sequence solvers share: reading prompts, checking options, and turning ids into checked answers."""

import dataclasses
import math
from collections import UserList
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase, initialization
from transformers.utils import ModelOutput

from latent_reasoning.modeling.core.options import MAX_SAMPLES, require_choice, require_int, require_rows
from latent_reasoning.modeling.core.portable import PortableModel, evaluating
from latent_reasoning.modeling.core.prompts import Chat, last_question, left_padded, message_text, require_prompt_text
from latent_reasoning.modeling.core.row_noise import RowNoise
from latent_reasoning.modeling.puzzles.puzzle import Puzzle
from latent_reasoning.modeling.solvers.solver_config import SolverConfig
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, PAD_ID, SEP_ID, SPECIAL_TOKENS, build_tokenizer

MAX_STEPS = 65_536
MAX_POSITIONS = 2**24  # of all the answers in one call
POSITIONS_AT_ONCE = 2**19  # in the network: 12 mazes of 201×201, or 6,393 Sudokus
NO_CHARACTER = "\ufffd"  # stands in an answer where the model put a special token

Settled = tuple[int, list[int], int]


@dataclass
class SolverLoss(ModelOutput):
    loss: Tensor
    logits: Tensor | None = None
    carried: Tensor | None = None


@dataclass
class SolverOutput(ModelOutput):
    """`sequences` [rows, answer length], the network evaluations that each row took, and a CoT model's `traces`."""

    sequences: Tensor
    num_evaluations: Tensor | None = None
    traces: list[Tensor] | None = None
    trajectory: Any = None


@dataclass
class Sampling:
    """The checked options of one call to `generate`."""

    num_steps: int
    sampler: str
    do_sample: bool
    noise: RowNoise
    answer_length: int
    rows_at_once: int | None = None
    keep_valid: bool = False
    between_steps: Callable[[list[Settled]], None] | None = None


class LaidOutPrompt(UserList[int]):
    """The ids of a board that was laid out, which remember the puzzle as it was given and the places of its cells.

    It is no `list`, since a pipeline rebuilds those on their way to the model.
    """

    puzzle: str
    cells: list[int]


class SequenceSolver(PortableModel):
    """A model that maps `[input][SEP]` to `[output][EOS]`.

    `forward(input_ids, labels, attention_mask)` gives the training loss of the answer ids `labels`.
    A subclass implements that and `solve`.
    """

    config: SolverConfig
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _supports_flash_attn = True
    _no_split_modules = ["TransformerBlock"]

    method: str  # its name in tables and cards
    samplers: tuple[str, ...]  # the first is the default
    refilling_samplers: tuple[str, ...] = ()  # those that keep to `Sampling.rows_at_once` themselves
    samples_by_default = False

    def __init__(self, config: SolverConfig) -> None:
        super().__init__(config)
        self.samplers = self.samplers_for(config)
        self.saved_tokenizer = build_tokenizer(config.characters)

    @classmethod
    def samplers_for(cls, config: SolverConfig) -> tuple[str, ...]:
        """Those of the class's samplers that a model with this config has."""
        return cls.samplers

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            # This is GPT-2's 0.02 at the paper's width, and grows as the narrow models for a CPU need it to.
            fan_in = module.in_channels if isinstance(module, nn.ConvTranspose2d) else module.weight[0].numel()
            initialization.normal_(module.weight, std=(3 * fan_in) ** -0.5)
            if module.bias is not None:
                initialization.zeros_(module.bias)
        elif isinstance(module, nn.Embedding) and self.config.carry_state:
            initialization.normal_(module.weight, std=3**-0.5)  # as large as the carried state that is added to it
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> None:
        """None, or FSDP2 would shard the table apart, and a backbone also multiplies states by its weights."""

    def solve(self, input_ids: Tensor, attention_mask: Tensor, sampling: Sampling, /, **options: Any) -> SolverOutput:
        raise NotImplementedError

    @torch.no_grad()
    def generate(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        *,
        num_steps: int | None = None,
        sampler: str | None = None,
        do_sample: bool | None = None,
        seed: int | None = None,
        num_return_sequences: int = 1,
        return_dict_in_generate: bool = False,
        rows_at_once: int | None = None,
        keep_valid: bool = False,
        between_steps: Callable[[list[Settled]], None] | None = None,
        **sampler_options: Any,
    ) -> Tensor | SolverOutput:
        """The answer ids, [prompts * num_return_sequences, answer length], without the prompts.

        Args:
            num_steps: The sampler's steps, N. The evaluations that they took are in the returned dictionary.
            sampler: One of `self.samplers`.
            do_sample: Whether tokens are drawn at temperature 1, or the likeliest is taken.
            seed: Makes each row's noise depend on the seed, its prompt and its sample index alone.
            rows_at_once: How many rows the network runs together. By default a CPU runs as many as stay in its cache,
                and a GPU as many as hold 524,288 answer tokens. The "held" samplers give a waiting row the place of
                each that settles.
            between_steps: Called before each evaluation, with the rows that a "held" sampler has just finished: each
                one's index, answer ids and evaluations. An exception from it ends the call.
            sampler_options: `remask_rate` and `remask_schedule` for the "remdm" sampler; `patience`,
                `min_confidence` and `restart_after` for the "held" ones. All denoisers take `callback`, which
                may edit the state before each evaluation, and `return_trajectory`, which implies a dictionary,
                and `compile`, which compiles the network.
        """
        num_steps, sampler, do_sample = self.sampling_options(num_steps, sampler, do_sample)
        require_int("num_return_sequences", num_return_sequences, 1, MAX_SAMPLES)
        require_choice("keep_valid", keep_valid, [True, False])
        if input_ids.ndim != 2 or input_ids.numel() == 0:
            raise ValueError(f"`input_ids` must have the shape [prompts, length], got {list(input_ids.shape)}.")
        attention_mask = (input_ids != PAD_ID).long() if attention_mask is None else attention_mask
        prompts = zip(input_ids.cpu(), attention_mask.bool().cpu(), strict=True)
        answer_lengths = {self.answer_length_of(ids[kept].tolist()) for ids, kept in prompts}
        if len(answer_lengths) > 1:
            raise ValueError("Prompts whose answers have different lengths cannot share a batch: use the pipeline.")
        require_rows(len(input_ids), num_return_sequences, MAX_POSITIONS // max(answer_lengths))
        noise = RowNoise(input_ids, attention_mask, num_return_sequences, seed)
        is_watched = sampler_options.get("callback") is not None or sampler_options.get("return_trajectory")
        if rows_at_once is not None:
            require_int("rows_at_once", rows_at_once, 1)
            if is_watched:
                raise ValueError("`callback` and `return_trajectory` see all rows at once: leave `rows_at_once` out.")
        length = max(answer_lengths)
        rows_at_once = noise.num_rows if is_watched else rows_at_once or self.best_row_count(input_ids, length)
        sampling = Sampling(num_steps, sampler, do_sample, noise, length, rows_at_once, keep_valid, between_steps)
        used = attention_mask.bool().any(dim=0)
        ids, mask = (rows[:, used].repeat_interleave(num_return_sequences, 0) for rows in (input_ids, attention_mask))
        with evaluating(self):
            output = self._solve_in_parts(ids, mask, sampling, sampler_options)
        return output if return_dict_in_generate or output.trajectory else output.sequences

    def best_row_count(self, input_ids: Tensor, answer_length: int) -> int:
        return max(1, POSITIONS_AT_ONCE // answer_length)

    def _solve_in_parts(self, ids: Tensor, mask: Tensor, sampling: Sampling, options: dict[str, Any]) -> SolverOutput:
        size = sampling.rows_at_once or len(ids)
        if len(ids) <= size or sampling.sampler in self.refilling_samplers:
            return self.solve(ids, mask, sampling, **options)
        part_of_row = torch.arange(len(ids), device=ids.device) // size
        parts = [
            self.solve(
                ids[rows], mask[rows], dataclasses.replace(sampling, noise=sampling.noise.of_rows(rows)), **options
            )
            for rows in (part_of_row == part for part in range(math.ceil(len(ids) / size)))
        ]
        sequences, counts = (torch.cat([part[name] for part in parts]) for name in ("sequences", "num_evaluations"))
        return SolverOutput(sequences, counts, [trace for part in parts for trace in part.traces or ()] or None)

    def sampling_options(
        self, num_steps: int | None = None, sampler: str | None = None, do_sample: bool | None = None
    ) -> tuple[int, str, bool]:
        """The three options, checked, with the model's defaults in place of None."""
        num_steps = self.config.default_num_steps if num_steps is None else num_steps
        sampler = (self.config.default_sampler or self.samplers[0]) if sampler is None else sampler
        do_sample = self.config.default_do_sample if do_sample is None else do_sample
        do_sample = self.samples_by_default if do_sample is None else do_sample
        require_int("num_steps", num_steps, 1, MAX_STEPS)
        require_choice("sampler", sampler, self.samplers)
        require_choice("do_sample", do_sample, [True, False])
        return num_steps, sampler, do_sample

    def answer_length_of(self, prompt: Sequence[int]) -> int:
        """The tokens in the answer to an unpadded prompt. A puzzle with `groups` decides that by its content."""
        return self.answer_length_for(len(prompt))

    def answer_length_for(self, prompt_length: int) -> int:
        """The tokens in the answer to a prompt of this many tokens. Refuses a prompt that the model cannot take."""
        config, characters = self.config, prompt_length - 1
        answer_length = config.answer_length or prompt_length
        if config.has_boards and answer_length != prompt_length:
            raise ValueError(f"This model solves boards of {_size(answer_length - 1)}, not of {_size(characters)}.")
        if config.needs_squares:
            if math.isqrt(characters) ** 2 != characters:
                raise ValueError(
                    f"The {config.backbone} backbone needs a square board, not one of {_size(characters)}."
                )
        elif prompt_length + answer_length > config.max_position_embeddings:
            raise ValueError(
                f"An input of {characters} characters and its answer take {prompt_length + answer_length} tokens, "
                f"and this model has room for {config.max_position_embeddings} (`max_position_embeddings`)."
            )
        return answer_length

    def encode_prompt(self, text: str | Chat, tokenizer: PreTrainedTokenizerBase, **options: Any) -> Sequence[int]:
        if not isinstance(text, str):  # a puzzle's spaces and line breaks count, so its message is not cleaned
            text = message_text(last_question(text).get("content"))
        require_prompt_text(text)
        if self.config.puzzle:
            text = self.config.puzzle.parse(text)
            self._require_trained_size(self.config.puzzle, text)
        text = text.strip("".join(set(" \t\r\n") - set(self.config.characters)))
        if not text:
            raise ValueError("The input is empty.")
        layout = self.config.layout_of(text)
        board = layout.board if layout else text
        board = self.config.puzzle.to_network(board) if self.config.puzzle else board
        self.answer_length_for(len(board) + 1)
        self.require_known_characters(board, "input")
        if layout is None:
            return tokenizer(board)["input_ids"]
        prompt = LaidOutPrompt(tokenizer(board)["input_ids"])
        prompt.puzzle, prompt.cells = text, layout.cells
        return prompt

    def _require_trained_size(self, puzzle: Puzzle, text: str) -> None:
        if (known := self.config.trained_sizes) and (size := puzzle.size_name(text)) not in known:
            sizes = " or ".join(filter(None, [", ".join(known[:-1]), known[-1]]))
            raise ValueError(f"This model takes puzzles with {sizes}, and this one has {size}.")

    def read_prompt(self, prompt: Sequence[int]) -> tuple[str, list[int] | None]:
        """The parsed puzzle and, if it was laid out, the positions in the network's answer that make up its own."""
        if isinstance(prompt, LaidOutPrompt):
            return prompt.puzzle, prompt.cells
        return self._from_network(self.to_text(token for token in prompt if token not in (PAD_ID, SEP_ID))), None

    def require_known_characters(self, text: str, role: str) -> None:
        if unknown := set(text) - set(self.config.characters):
            position = min(map(text.index, unknown))
            raise ValueError(
                f"The {role} has {text[position]!r} at position {position + 1}, and this model knows only "
                f"{self.config.characters!r}."
            )

    def answer_prompts(
        self, prompts: Sequence[Sequence[int]], tokenizer: PreTrainedTokenizerBase, num_samples: int, **options: Any
    ) -> list[dict[str, Any]]:
        """`num_samples` results for each prompt in turn. `valid` is None on a task without rules."""
        if "return_trajectory" in options:
            raise ValueError("The pipeline returns no trajectory: call the model's `generate`.")
        options = {"keep_valid": True, **options}
        answer_lengths = [self.answer_length_of(prompt) for prompt in prompts]
        results = {}
        for length in dict.fromkeys(answer_lengths):
            rows = [row for row, answer_length in enumerate(answer_lengths) if answer_length == length]
            input_ids = pad_prompts([prompts[row] for row in rows]).to(self.device)
            output: Any = self.generate(
                input_ids, num_return_sequences=num_samples, return_dict_in_generate=True, **options
            )
            answers = zip(output.sequences.tolist(), output.num_evaluations.tolist(), strict=True)
            for index, (ids, count) in enumerate(answers):
                row, sample = rows[index // num_samples], index % num_samples
                results[row, sample] = {**self.check_answer(prompts[row], ids), "num_evaluations": count}
        return [results[key] for key in sorted(results)]

    def check_answer(self, prompt: Sequence[int], ids: list[int]) -> dict[str, Any]:
        """`answer`, `valid`, and the puzzle's remarks."""
        text, cells = self.read_prompt(prompt)
        answer, puzzle = self.answer_text(ids if cells is None else [ids[cell] for cell in cells]), self.config.puzzle
        if puzzle is None:
            return {"answer": answer, "valid": None}
        return {"answer": answer, "valid": puzzle.accepts(text, answer), **puzzle.remarks(text)}

    def are_solved(self, input_ids: Tensor, answers: Tensor) -> Tensor:
        """Whether the task's checker accepts each row of `answers`."""
        puzzle, pairs = self.config.puzzle, zip(input_ids.tolist(), answers.tolist(), strict=True)
        solved = [
            puzzle and puzzle.accepts(self.read_prompt(prompt)[0], self.answer_text(ids)) for prompt, ids in pairs
        ]
        return answers.new_tensor([bool(row) for row in solved], dtype=torch.bool)

    def answer_text(self, ids: list[int]) -> str:
        return self._from_network(self.to_text(before_end(ids)))

    def _from_network(self, text: str) -> str:
        return puzzle.from_network(text) if (puzzle := self.config.puzzle) else text

    def to_text(self, ids: Iterable[int]) -> str:
        characters = NO_CHARACTER * len(SPECIAL_TOKENS) + self.config.characters
        return "".join(characters[token] for token in ids)


def before_end(ids: list[int]) -> list[int]:
    return ids[: ids.index(EOS_ID)] if EOS_ID in ids else ids


def pad_prompts(prompts: Sequence[Sequence[int]]) -> Tensor:
    return left_padded(prompts, PAD_ID)


def _size(characters: int) -> str:
    side = math.isqrt(characters)
    return f"{side}×{side} characters" if side * side == characters else f"{characters} characters"
