"""`pipeline("latent-reasoning")`. This file is copied into checkpoints, so it imports nothing of the package."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from transformers import Pipeline

MAX_SAMPLES = 4096
INPUT_COLUMNS = ("prompt", "question", "problem", "query", "input", "puzzle", "quizzes")
# Arguments that the pipeline passes itself, to its own methods and the model's.
OWN_ARGUMENTS = (
    *("attention_mask", "input_ids", "inputs", "item", "model_inputs", "prompts", "self", "text", "tokenizer"),
    *("num_return_sequences", "return_dict_in_generate"),
)


def input_column(names: Iterable[str], for_solver: bool) -> str | None:
    """The column to answer, in training, evaluation and the pipeline alike. A solver looks for a puzzle's first."""
    present = set(names)
    order = ("input", "question", "puzzle", "quizzes") * for_solver + INPUT_COLUMNS
    return next((name for name in order if name in present), None)


class LatentReasoningPipeline(Pipeline):
    """Answers questions and solves puzzles.

    A string or a chat gives one result, a list gives a list, and a data set or generator gives an iterator. With
    `num_samples`, a result is the winner of a vote and its `samples` holds them all. Other options go to the
    model's `generate`.

    What differs between model families lives in two methods of the model: `encode_prompt` and `answer_prompts`.
    """

    _load_tokenizer = True
    _load_processor = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        if not hasattr(model, "answer_prompts"):
            raise ValueError(f"{type(model).__name__} cannot answer: use a thought model or a sequence solver.")
        kwargs.pop("local_files_only", None)  # `pipeline()` hands this loading option on
        super().__init__(model, tokenizer, **kwargs)

    def __call__(self, inputs: Any = None, size: int | None = None, /, **options: Any) -> Any:
        """Takes `inputs` and `batch_size`, by position or by name."""
        inputs = options.pop("inputs", None) if inputs is None else inputs
        batch_size = options.pop("batch_size", size)
        if batch_size is None:
            batch_size = 1 if self._batch_size is None else self._batch_size
        if not isinstance(batch_size, int) or batch_size < 1:
            raise ValueError(f"`batch_size` must be a whole number of at least 1, got {batch_size!r}.")
        options = {**self._forward_params, **self._sanitize_parameters(**options)[1]}
        if isinstance(inputs, str | bytes | Mapping) or _is_chat(inputs) or not _is_iterable(inputs):
            return next(self._stream([self.preprocess(inputs, **options)], 1, options))
        if isinstance(inputs, list | tuple):
            prompts = list(self._prompts(inputs, options))  # so that all are checked before any runs
            return list(self._stream(prompts, batch_size, options))
        return self._stream(self._prompts(inputs, options), batch_size, options)

    def _sanitize_parameters(self, /, **options: Any) -> tuple[dict, dict, dict]:
        num_samples = options.get("num_samples", 1)
        if not isinstance(num_samples, int) or not 1 <= num_samples <= MAX_SAMPLES:
            raise ValueError(f"`num_samples` must be a whole number from 1 to {MAX_SAMPLES}, got {num_samples!r}.")
        for name in options.keys() & OWN_ARGUMENTS:
            hint = "; ask for several answers with `num_samples`" if name == "num_return_sequences" else ""
            raise ValueError(f"The pipeline sets `{name}` itself{hint}.")
        return {}, options, {}

    def preprocess(self, item: Any, **options: Any) -> list[int]:
        if isinstance(item, Mapping):
            cells = {str(name).strip().lower(): cell for name, cell in item.items()}
            column = input_column(cells, for_solver=hasattr(self.model, "samplers"))
            column = "messages" if column is None and "messages" in cells else column
            if column is None:
                raise ValueError(f"A row needs one of the columns {', '.join(INPUT_COLUMNS)}; it has {list(item)}.")
            item = cells[column]
        if not (isinstance(item, str) or _is_chat(item)):
            raise ValueError(f"An input must be text or a chat, got {type(item).__name__}.")
        return self.model.encode_prompt(item, self.tokenizer, **options)

    def _forward(self, prompts: list[list[int]], num_samples: int = 1, **options: Any) -> list[list[dict]]:
        samples = self.model.answer_prompts(prompts, self.tokenizer, num_samples, **options)
        return [samples[start : start + num_samples] for start in range(0, len(samples), num_samples)]

    def postprocess(self, samples: list[dict]) -> dict:
        """The vote: a valid answer beats an invalid one, any answer beats none, then the commonest and earliest."""
        votes = Counter(sample["answer"] for sample in samples)
        return dict(max(samples, key=lambda s: (bool(s.get("valid")), bool(s["answer"]), votes[s["answer"]])))

    def _prompts(self, inputs: Iterable[Any], options: dict[str, Any]) -> Iterator[list[int]]:
        for number, item in enumerate(inputs, start=1):
            try:
                prompt = self.preprocess(item, **options)
            except ValueError as error:
                raise ValueError(f"Input {number}: {error}") from None
            yield prompt

    def _stream(self, prompts: Iterable[list[int]], batch_size: int, options: dict[str, Any]) -> Iterator[dict]:
        remaining = iter(prompts)
        while batch := list(itertools.islice(remaining, batch_size)):
            for samples in self.forward(batch, **options):
                result = self.postprocess(samples)
                yield {**result, "samples": samples} if "num_samples" in options else result


def _is_chat(item: Any) -> bool:
    first = item[0] if isinstance(item, list | tuple) and item else None
    return isinstance(first, Mapping) and first.keys() >= {"role", "content"}


def _is_iterable(inputs: Any) -> bool:
    return isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")  # torch data sets have no `__iter__`
