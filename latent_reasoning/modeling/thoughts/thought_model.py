"""A causal LM that thinks in vectors before it answers in text.

    prompt  <latent>  z₁ … z_T  </latent>  answer

A way of thinking is a subclass, which gives `next_thought`, `embed_thoughts` and its training loss, `answer_loss`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationConfig, GenerationMixin, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import ModelOutput

from latent_reasoning.modeling.core.engine import Engine, Row, Step
from latent_reasoning.modeling.core.options import require_flag, require_rows, require_seed
from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.modeling.core.prompts import (
    Chat,
    align_right,
    as_chat,
    last_question,
    pad_left,
    require_fits,
    tokenize_prompts,
)
from latent_reasoning.modeling.core.row_noise import RowNoise
from latent_reasoning.modeling.core.text_options import TextOptions, default_max_new_tokens, read_answers
from latent_reasoning.modeling.thoughts.answer_text import extract_answer
from latent_reasoning.modeling.thoughts.backbone_wrapper import BackboneWrapper, ThoughtLoss
from latent_reasoning.modeling.thoughts.engines import EngineFactory, choose_engine
from latent_reasoning.modeling.thoughts.given_thoughts import leading_mask, pad_thoughts
from latent_reasoning.modeling.thoughts.markers import add_markers
from latent_reasoning.modeling.thoughts.thought_config import ThoughtBudget, ThoughtConfig

NUM_NEAREST_TOKENS = 3

ThoughtReader = Callable[[list[Tensor]], list[list[str]]]  # each row's thoughts `[T, latent_dim]` -> its texts


@dataclass
class ThoughtOutput(ModelOutput):
    """`thoughts` is `[rows, T, latent_dim]`, zero past each row's `num_thoughts`."""

    sequences: Tensor | None = None
    thoughts: Tensor | None = None
    num_thoughts: Tensor | None = None


@dataclass
class Thinking:
    """The thinking of one call, as far as it has got."""

    options: Any  # the config's `options_class`
    noise: RowNoise  # the only randomness that keeps a seeded row apart from its batch
    engine: Engine
    thoughts: list[Tensor]  # one normalised `[rows, latent_dim]` for each step so far
    active: Tensor | None = None  # which rows still think, once any has stopped; the others' thoughts are not read


class ThoughtModel(BackboneWrapper, GenerationMixin):
    config_class = ThoughtConfig
    auto_classes = ("AutoModel", "AutoModelForCausalLM")
    thinks_from_logits = False  # whether `next_thought` reads `step.logits`, which cost a product with the vocabulary

    def __init__(self, config: ThoughtConfig, backbone: PreTrainedModel | None = None) -> None:
        """A subclass adds its modules, names them in `own_modules`, and calls `post_init`."""
        super().__init__(config, backbone)
        self.generation_config = GenerationConfig.from_dict(self.backbone.generation_config.to_diff_dict())
        self.generation_config._from_model_config = False  # or a reload would rebuild it, losing the extra EOS ids

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        answer_labels: Tensor | None = None,
        **kwargs: Any,
    ) -> ModelOutput:
        """Without `answer_labels`, the backbone's own forward. With them, `answer_loss` of the prompts `input_ids`."""
        if answer_labels is None:
            return self.backbone(input_ids=input_ids, attention_mask=attention_mask, **kwargs)
        return self.answer_loss(*self.check_prompts(input_ids, attention_mask), answer_labels, **kwargs)

    def answer_loss(self, *args: Any, **kwargs: Any) -> ThoughtLoss:
        raise NotImplementedError

    def next_thought(self, step: Step, thinking: Thinking) -> Tensor:
        """Normalised thoughts `[rows, latent_dim]`, from the backbone's output at the last position."""
        raise NotImplementedError

    def embed_thoughts(self, normalized: Tensor) -> Tensor:
        """`[..., latent_dim]` to the `[..., d]` that the backbone reads."""
        return normalized.to(self.backbone.get_input_embeddings().weight.dtype)

    def stops(self, step: Step, thinking: Thinking) -> Tensor:
        """Which rows stop here. It is asked where the options' `checks_stop` says so."""
        return stop_lead(step.logits, self.config.end_latent_token_id) > thinking.options.stop_margin

    def opening_ids(self, options: ThoughtBudget) -> list[int]:
        """The tokens between the prompt and the first thought."""
        return [self.config.latent_token_id]

    def barred_ids(self) -> list[int]:
        """The tokens that an answer never holds."""
        return []

    def normalize(self, thoughts: Tensor) -> Tensor:
        """From thoughts as `generate` takes and returns them to the scale that the model works at."""
        return thoughts.float()

    def denormalize(self, thoughts: Tensor) -> Tensor:
        return thoughts

    def thought_reader(self, tokenizer: PreTrainedTokenizerBase) -> ThoughtReader:
        """What `decode_thoughts` calls. By default, a thought reads as its nearest tokens."""

        def read(chain: Tensor) -> list[str]:
            nearest = self.token_scores(self.normalize(chain))[:, : len(tokenizer)].topk(NUM_NEAREST_TOKENS).indices
            return [", ".join(repr(tokenizer.decode([token])) for token in tokens) for tokens in nearest.tolist()]

        return torch.no_grad()(lambda chains: [read(chain) for chain in chains])

    def token_scores(self, normalized: Tensor) -> Tensor:
        """How near each thought is to each token, `[T, vocabulary]`: by default, by its embedding's cosine."""
        table = self.embed_ids(torch.arange(self.vocab_size))
        return (self.embed_thoughts(normalized).to(table) @ table.T).float() / table.norm(dim=-1).clamp(min=1e-6)

    @torch.no_grad()
    def generate(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        *,
        thoughts: Tensor | Sequence[Tensor] | None = None,
        num_thoughts: Tensor | Sequence[int] | None = None,
        seed: int | None = None,
        engine: str | EngineFactory | None = None,
        compile: bool | None = None,
        enable_thinking: bool = True,
        callback: Callable[[list[Row]], None] | None = None,
        **options: Any,
    ) -> Tensor | ThoughtOutput:
        """Thinks, then answers. Returns the prompt ids followed by the answer ids.

        Args:
            thoughts: Thoughts to use instead of thinking, for each prompt or each returned row: a list of
                `[T, latent_dim]` tensors, or one padded tensor whose rows have the lengths `num_thoughts`.
            seed: Makes a row's thoughts and text depend only on this, its prompt and its sample index.
            engine: What runs the backbone: `torch`; `compiled`, which is slow at first and then faster; `llama.cpp`,
                the default for a GGUF export; `vllm`, whose server writes the answers; or an `Engine` class.
            compile: `True` means `engine="compiled"`. For a GGUF export that is llama.cpp, with a compiled head.
            enable_thinking: `False` leaves out the thoughts and their markers, so that the backbone just answers.
            callback: Called with all the rows before each thought and after each token. A row has its `thoughts`,
                once they are whole, and the ids of its `answer` so far. Setting its `is_over` ends that answer.
            options: The thinking options, such as `max_thoughts`, which default to the config's; and the text
                options of any causal LM.
        """
        input_ids, mask = self.check_prompts(options.pop("inputs", input_ids), attention_mask)
        options.pop("token_type_ids", None)  # some tokenizers return them, and a causal LM has one segment
        require_seed(seed)
        require_flag("enable_thinking", enable_thinking)
        open_engine, names = choose_engine(engine, compile), self.config.thinking_option_names()
        budget = self.config.thinking_options(**{name: options.pop(name, None) for name in names})
        own_options = [*names, "callback", "compile", "enable_thinking", "engine", "seed", "thoughts"]
        barred = self.barred_ids()
        text = TextOptions(self.generation_config, options, self.vocab_size, input_ids.shape[1], own_options, barred)
        require_rows(*(sizes := (len(input_ids), text.num_samples)))
        if thoughts is None and num_thoughts is not None:
            raise ValueError("`num_thoughts` gives the lengths of `thoughts`; use `min_thoughts` and `max_thoughts`.")
        if not enable_thinking:
            if thoughts is not None:
                raise ValueError("`enable_thinking=False` contradicts `thoughts`.")
            thoughts = torch.zeros(len(input_ids), 0, self.config.latent_dim)
        given = None
        if thoughts is not None:
            given = pad_thoughts(thoughts, num_thoughts, self.config.latent_dim, *sizes, self.device)
        most_thoughts = budget.max_thoughts if given is None else given[0].shape[1]
        added = self.require_room(int(mask.sum(1).max()), budget, most_thoughts, text.max_new_tokens)
        prompts, masks = (rows.repeat_interleave(text.num_samples, 0) for rows in (input_ids, mask))
        rows = [Row() for _ in range(len(prompts))]

        def next_thought(step: Step, thinking: Thinking) -> Tensor:
            if callback is not None:
                callback(rows)
            return self.next_thought(step, thinking)

        with open_engine(self.backbone, input_ids.shape[1] + added) as runner, evaluating(self):
            chains, counts = given or self.think(runner, input_ids, mask, budget, text.num_samples, seed, next_thought)
            if given is None:
                logits = self.end_thinking(runner, len(prompts))
            elif enable_thinking:
                logits = runner.prefill(*self.embed_context(prompts, masks, *given, budget), state=False).logits
            else:
                logits = runner.prefill(*align_right(self.embed_ids(prompts), masks), state=False).logits
            for row, chain, count in zip(rows, chains, counts.tolist(), strict=True):
                row.thoughts = chain[:count]
            sequences = torch.cat([prompts, runner.write(logits, input_ids, mask, text, seed, rows, callback)], dim=1)
        return ThoughtOutput(sequences, chains, counts) if text.wants_dict else sequences

    def think(
        self,
        engine: Engine,
        input_ids: Tensor,
        attention_mask: Tensor,
        options: ThoughtBudget,
        num_samples: int = 1,
        seed: int | None = None,
        next_thought: Callable[[Step, Thinking], Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """One prefill for each prompt, shared by its samples, and then one step for each thought.

        Returns the thoughts and their numbers, as `generate` does. `next_thought` stands in for the model's own.
        """
        noise = RowNoise(input_ids, attention_mask, num_samples, seed, stream="thoughts")
        thinking = Thinking(options, noise, engine, [])
        opened = self.embed_prompts(input_ids, attention_mask, options)
        step = engine.prefill(*opened, logits=self.thinks_from_logits or options.checks_stop(0))
        rows = torch.arange(len(input_ids), device=input_ids.device).repeat_interleave(num_samples)
        if num_samples > 1:
            engine.fork(rows)
            step = Step(step.state[rows], step.logits[rows])
        active, counts = torch.ones_like(rows, dtype=torch.bool), torch.zeros_like(rows)
        for count in range(options.max_thoughts):
            if options.checks_stop(count):
                active = active & ~self.stops(step, thinking)
                if not (num_active := int(active.sum())):
                    break
                thinking.active = active if num_active < len(active) else None
            thinking.thoughts.append((next_thought or self.next_thought)(step, thinking).to(rows.device))
            counts += active
            embeds = self.embed_thoughts(thinking.thoughts[-1][:, None]).to(rows.device)
            step = engine.step(embeds, active, logits=self.thinks_from_logits or options.checks_stop(count + 1))
        nothing = torch.zeros(len(rows), 0, self.config.latent_dim, device=rows.device)
        chains = torch.cat([nothing, *(thought[:, None] for thought in thinking.thoughts)], dim=1)
        return self.denormalize(chains) * leading_mask(counts, chains.shape[1])[..., None], counts

    def end_thinking(self, engine: Engine, num_rows: int) -> Tensor:
        """Feeds `</latent>`, and returns the logits of the answers' first tokens."""
        closing = self.embed_ids(torch.full((num_rows, 1), self.config.end_latent_token_id))
        return engine.step(closing, state=False).logits

    def embed_context(
        self, input_ids: Tensor, attention_mask: Tensor, thoughts: Tensor, num_thoughts: Tensor, options: ThoughtBudget
    ) -> tuple[Tensor, Tensor]:
        """All that an answer follows, up to `</latent>`: left-padded embeddings, and their mask."""
        prompts, mask = self.embed_prompts(input_ids, attention_mask, options)
        closing = self.embed_ids(torch.full((len(prompts), 1), self.config.end_latent_token_id))
        embeds = torch.cat([prompts, self.embed_thoughts(self.normalize(thoughts)).to(prompts), closing], dim=1)
        mask = torch.cat([mask, leading_mask(num_thoughts, thoughts.shape[1])], dim=1)
        return align_right(embeds, F.pad(mask, (0, 1), value=1))

    def embed_prompts(self, input_ids: Tensor, mask: Tensor, options: ThoughtBudget) -> tuple[Tensor, Tensor]:
        """Up to `<latent>`: left-padded embeddings, and their mask."""
        opening = input_ids.new_tensor(self.opening_ids(options)).expand(len(input_ids), -1)
        ids, mask = align_right(torch.cat([input_ids, opening], dim=1), F.pad(mask, (0, opening.shape[1]), value=1))
        return self.embed_ids(ids), mask

    def check_prompts(self, input_ids: Tensor | None, attention_mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Without a mask, as in stock `generate`, pad tokens are padding unless the same token ends texts."""
        if not isinstance(input_ids, Tensor) or input_ids.ndim != 2 or input_ids.is_floating_point():
            raise ValueError("`generate` needs `input_ids`, whole numbers of shape [batch, length].")
        if attention_mask is None:
            is_distinct = self.config.pad_token_id not in (None, self.config.eos_token_id)
            attention_mask = input_ids != self.config.pad_token_id if is_distinct else torch.ones_like(input_ids)
        if isinstance(attention_mask, Tensor) and (input_ids.numel() == 0 or not attention_mask.any(-1).all()):
            raise ValueError("The prompt is empty.")
        if not isinstance(attention_mask, Tensor) or attention_mask.shape != input_ids.shape:
            raise ValueError(f"`attention_mask` must be a tensor of the shape of `input_ids`, {list(input_ids.shape)}.")
        return input_ids.to(self.device), attention_mask.to(self.device, torch.long)

    def embed_ids(self, ids: Tensor) -> Tensor:
        return self.get_input_embeddings()(ids.to(self.device))

    def encode_prompt(self, prompt: str | Chat, tokenizer: PreTrainedTokenizerBase, **options: Any) -> list[int]:
        """The ids of a question or a chat, if there is room for the thoughts and answer that `options` allow."""
        chat, (variables, options) = as_chat(prompt), split_template_options(options)
        self.config.require_question(last_question(chat)["content"])
        [ids] = tokenize_prompts([chat], tokenizer, variables)
        budget, tokens = self.config.thinking_options(**options), options.get("max_new_tokens")
        if tokens is None and not options.keys() & {"max_length", "generation_config"}:
            tokens = default_max_new_tokens(self.generation_config)
        tokens = tokens if isinstance(tokens, int) else 0  # `generate` checks the rest
        self.require_room(len(ids), budget, budget.max_thoughts if options.get("enable_thinking", True) else 0, tokens)
        return ids

    def answer_prompts(
        self,
        prompts: list[list[int]],
        tokenizer: PreTrainedTokenizerBase,
        num_samples: int,
        decode_thoughts: bool | None = False,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """For the pipeline: `num_samples` results for each prompt. One that was cut off has `truncated: True`."""
        require_flag("decode_thoughts", decode_thoughts or False)
        read_thoughts = self.thought_reader(tokenizer) if decode_thoughts else None
        batch = pad_left(prompts, tokenizer, self.device)
        options = {"tokenizer": tokenizer, **split_template_options(options)[1]}
        with torch.inference_mode():  # not in `generate`, whose tensors and model a trainer goes on with
            output: Any = self.generate(
                **batch, num_return_sequences=num_samples, return_dict_in_generate=True, **options
            )
        results = self.read_answers(output, batch["input_ids"].shape[1], tokenizer, options)
        answers = [
            {"answer": extract_answer(result["text"]), "text": result["text"], "num_thoughts": result["num_thoughts"]}
            | ({"truncated": True} if result["truncated"] else {})
            for result in results
        ]
        if read_thoughts is not None:
            chains = [row[:count] for row, count in zip(output.thoughts, output.num_thoughts, strict=True)]
            for answer, texts in zip(answers, read_thoughts(chains), strict=True):
                answer["thoughts"] = texts
        return answers

    def read_answers(
        self, output: Any, prompt_width: int, tokenizer: PreTrainedTokenizerBase, options: dict[str, Any]
    ) -> list[dict[str, Any]]:
        """Each row of what `generate` returned for `options`: its text, its lengths, and whether it was cut off."""
        answers = read_answers(output.sequences[:, prompt_width:].tolist(), tokenizer, self.generation_config, options)
        return [
            {**answer, "text": answer["text"].strip(), "num_thoughts": count}
            for answer, count in zip(answers, output.num_thoughts.tolist(), strict=True)
        ]

    @property
    def vocab_size(self) -> int:
        return self.backbone.get_input_embeddings().weight.shape[0]

    @property
    def device(self) -> torch.device:
        return self.device_of(self)

    def device_of(self, module: nn.Module) -> torch.device:
        """Where it runs. Weights that a `device_map` has offloaded wait on `meta`, and run on its first accelerator."""
        device = next(module.parameters()).device
        if device.type != "meta" or not getattr(self, "hf_device_map", None):
            return device
        return torch.device(next((d for d in self.hf_device_map.values() if d not in ("cpu", "disk")), "cpu"))

    @classmethod
    def _prepare_backbone(cls, backbone: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
        opening, closing = add_markers(backbone, tokenizer)
        markers = {"latent_token_id": opening, "end_latent_token_id": closing}
        return {**super()._prepare_backbone(backbone, tokenizer), **markers}

    def require_room(self, prompt_length: int, options: ThoughtBudget, num_thoughts: int, max_new_tokens: int) -> int:
        """The most positions that follow the prompt, if they fit."""
        added = len(self.opening_ids(options)) + num_thoughts + 1 + max_new_tokens
        require_fits(
            self.config,
            prompt_length + added,
            f"The prompt is too long: its {prompt_length} tokens, the markers, `max_thoughts`={num_thoughts} and "
            f"`max_new_tokens`={max_new_tokens} take",
        )
        return added


def is_thought_model(model: nn.Module) -> bool:
    """`isinstance` is false for one that was loaded with its checkpoint's own code, or wrapped by PEFT."""
    return hasattr(model, "read_answers")


def split_template_options(options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """`chat_template_kwargs`, and the options of `generate`. Both get `enable_thinking`, in whichever it was given."""
    options = dict(options)
    variables = options.pop("chat_template_kwargs", None) or {}
    if isinstance(variables, dict) and "enable_thinking" in (both := variables | options):
        variables, options = (part | {"enable_thinking": both["enable_thinking"]} for part in (variables, options))
    return variables, options


def stop_lead(logits: Tensor, end_latent_token_id: int) -> Tensor:
    """How far the logit of `</latent>` lies above that of every other token."""
    others = logits.clone()
    others[:, end_latent_token_id] = -torch.inf
    return logits[:, end_latent_token_id] - others.amax(-1)
