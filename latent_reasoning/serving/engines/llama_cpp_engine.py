"""`engine="llama.cpp"`: prompts, thoughts and answers all run on llama.cpp, as embeddings, in one cache."""

import weakref
from dataclasses import dataclass, field

import torch
from torch import Tensor

from latent_reasoning.modeling.core.engine import Engine, Step
from latent_reasoning.serving.engines.gguf_backbone import GGUFBackbone
from latent_reasoning.serving.engines.llama_cpp_library import MAX_SEQUENCES, Context, Position, Weights


@dataclass
class Loaded:
    """What a backbone keeps from one call to the next. Calls in other threads each get a context of their own."""

    weights: Weights
    idle: list[Context] = field(default_factory=list)

    def take_context(self, num_sequences: int, capacity: int) -> Context:
        try:
            context = self.idle.pop()
        except IndexError:
            context = Context(self.weights, num_sequences, capacity)
        if context.num_sequences < num_sequences or context.capacity < capacity:
            sizes = max(context.num_sequences, num_sequences), max(context.capacity, capacity)
            del context
            context = Context(self.weights, *sizes)
        context.reset()
        return context


LOADED: weakref.WeakKeyDictionary[GGUFBackbone, Loaded] = weakref.WeakKeyDictionary()


class LlamaCppEngine(Engine):
    """Each row is a sequence of its own, with no padding. A row that has stopped thinking costs nothing."""

    def __init__(self, backbone: GGUFBackbone, max_length: int) -> None:
        super().__init__(backbone, max_length)
        if backbone not in LOADED:
            LOADED[backbone] = Loaded(Weights(backbone.gguf_file))
        self._loaded, self._lengths = LOADED[backbone], list[int]()

    def __exit__(self, *error: object) -> None:
        self._give_back()

    def prefill(self, embeds: Tensor, mask: Tensor, state: bool = True, logits: bool = True) -> Step:
        self._start(mask.sum(1).sub(1).tolist())
        before = embeds[:, :-1][mask[:, :-1].bool()]
        positions = [Position(row, index) for row, length in enumerate(self._lengths) for index in range(length)]
        if state:  # llama.cpp gives the states of a whole batch or of none, and a state comes with its logits
            self._context.feed(before, positions)
            return self.step(embeds[:, -1:], state=state, logits=logits)
        return self._advance(torch.cat([before, embeds[:, -1]]), positions, range(len(embeds)), state, logits)

    def step(self, embeds: Tensor, active: Tensor | None = None, state: bool = True, logits: bool = True) -> Step:
        if active is None or active.all():
            return self._advance(embeds[:, 0], [], range(len(embeds)), state, logits)
        outputs = self._advance(embeds[active, 0], [], active.nonzero()[:, 0].tolist(), state, logits)
        return Step(*(part.new_zeros(len(embeds), part.shape[1]).index_put_((active,), part) for part in outputs))

    def fork(self, rows: Tensor) -> None:
        """The number of rows was not known at the prefill, so they may move to a larger context."""
        sources = rows.tolist()
        saved = {source: self._context.save(source) for source in dict.fromkeys(sources)}
        self._start([self._lengths[source] for source in sources])
        for source, sequence in saved.items():
            self._context.restore(sequence, [row for row in range(len(sources)) if sources[row] == source])

    def _advance(
        self, embeds: Tensor, earlier: list[Position], rows: range | list[int], state: bool, logits: bool
    ) -> Step:
        """Feeds the `earlier` positions, and then the next one of each of the `rows`."""
        positions = [*earlier, *(Position(row, self._lengths[row]) for row in rows)]
        self._context.feed(embeds, positions, len(rows), states=state)
        for row in rows:
            self._lengths[row] += 1
        nothing = embeds.new_empty(len(rows), 0)
        return Step(
            self._context.states(len(rows)).to(embeds.device) if state else nothing,
            self._context.logits(len(rows)).to(embeds.device) if logits else nothing,
        )

    def _start(self, lengths: list[int]) -> None:
        if len(lengths) > MAX_SEQUENCES:
            raise ValueError(
                f"llama.cpp runs at most {MAX_SEQUENCES} rows at once, and this batch has {len(lengths)}. "
                "Lower `batch_size` or the number of samples."
            )
        self._give_back()
        self._context = self._loaded.take_context(len(lengths), len(lengths) * self.max_length)
        self._lengths = lengths

    def _give_back(self) -> None:
        if hasattr(self, "_context"):
            self._loaded.idle.append(self._context)
            del self._context
