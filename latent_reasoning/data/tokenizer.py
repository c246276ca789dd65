"""A tokenizer built from the data, for thought models trained from scratch; and texts too long to tokenize."""

from collections.abc import Callable

from datasets import Dataset
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from latent_reasoning.modeling.core.options import require_int

SPECIAL_TOKENS = {"pad_token": "<pad>", "eos_token": "<eos>"}
CHARACTERS_PER_TOKEN = 5  # more than reasoning has under any common tokenizer
CUT_TOKENS = 16  # more than a cut can add at the end of a text
DIGIT_OR_BREAK = r"[\d\n]"
WORD = r"[^\d\n\p{L}]?\p{L}+"  # with the space or sign before it, as Llama 3 and Qwen cut text
SAMPLE_ROWS = 20_000


def build_tokenizer(traces: Dataset, vocab_size: int = 4096, merge_phrases: bool = True) -> PreTrainedTokenizerFast:
    """Byte-level BPE, so that any text can be written, of at most `vocab_size` tokens.

    Every digit is a token of its own. With `merge_phrases`, merges may cross spaces, which turns a task's stock
    phrases into single tokens and keeps its sequences short. Without it no token is more than a word.
    """
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    require_int("vocab_size", vocab_size, len(alphabet) + len(SPECIAL_TOKENS))
    pieces = DIGIT_OR_BREAK if merge_phrases else f"{WORD}|{DIGIT_OR_BREAK}"
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(pieces), behavior="isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=2,
        special_tokens=list(SPECIAL_TOKENS.values()),
        initial_alphabet=alphabet,
        show_progress=False,
    )
    sample = traces.select(range(0, len(traces), max(1, len(traces) // SAMPLE_ROWS)))
    tokenizer.train_from_iterator((text for column in sample[:].values() for text in column), trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, model_input_names=["input_ids", "attention_mask"], **SPECIAL_TOKENS
    )


def far_too_long(texts: list[str], count_tokens: Callable[[list[str]], list[int]], limit: float) -> list[bool]:
    """Whether a text's beginning alone has more than `limit` tokens, so that the rest need not be tokenized."""
    size = CHARACTERS_PER_TOKEN * (limit + CUT_TOKENS)
    beginnings = {row: text[: int(size)] for row, text in enumerate(texts) if len(text) > size}
    counts = dict(zip(beginnings, count_tokens(list(beginnings.values())), strict=True))
    return [counts.get(row, 0) > limit + CUT_TOKENS for row in range(len(texts))]
