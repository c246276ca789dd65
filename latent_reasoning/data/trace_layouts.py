"""The columns of well-known reasoning data sets, and how the cells of each become a prompt and its working.

The message of a `ValueError` here is the reason under which the row is counted.
"""

import ast
import contextlib
import math
import re
from collections.abc import Callable
from string import ascii_uppercase
from typing import Any, NamedTuple

from latent_reasoning.data.stated_results import ENDING

STRING_LITERAL = r"'(?:\\.|[^'\\\n])*'|" + r'"(?:\\.|[^"\\\n])*"'
THOUGHT_END = re.compile(r"</think(?:ing)?>|<\|end_of_thought\|>")
TAGS = re.compile(r"<think(?:ing)?>|</?answer>|<\|(?:begin|end)_of_(?:thought|solution)\|>")
SPEAKERS = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}


class Work(NamedTuple):
    rationale: str
    text: str  # where to look for the result, if no column has it
    solution: str = ""  # a written answer, where the set has one apart from the rationale


def as_text(value: object) -> str:
    """A cell as text: a list gives a line for each item, a message its content, and `18.0` is `18`."""
    if isinstance(value, dict):
        if value.keys().isdisjoint(("content", "text")):
            raise ValueError(f"an object with the keys {', '.join(value)} where text was expected")
        return as_text(value.get("content") or value.get("text"))
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    text = "" if is_missing else str(value).replace("\r\n", "\n").strip()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def unpacked(cell: Any) -> Any:
    """A CSV export writes a list or a mapping as its literal, and NumPy leaves out the commas."""
    if not isinstance(cell, str) or not cell.startswith(("[", "{")):
        return cell
    with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError):
        if re.fullmatch(r"""\[(['"].*['"])?\]""", cell, re.DOTALL):
            return [ast.literal_eval(item) for item in re.findall(STRING_LITERAL, cell)]
        if re.match(r"""\[?\s*\{\s*['"]""", cell):
            return ast.literal_eval(cell.replace("}\n {", "}, {"))
    return cell


def as_chat(cell: Any) -> list[dict[str, Any]]:
    """The messages in a cell of TRL's conversational formats, or of ShareGPT's. Any other cell has none."""
    cell = unpacked(cell)
    if not (isinstance(cell, list) and cell and all(isinstance(message, dict) for message in cell)):
        return []
    from trl.data_utils import is_conversational, maybe_convert_to_chatml  # slow to import, and only chats need it

    example = maybe_convert_to_chatml({"messages": list(map(dict, cell))})
    messages = example["messages"] if is_conversational(example) else []
    return [
        message | {"role": SPEAKERS.get(role := as_text(message.get("role")).lower(), role)} for message in messages
    ]


def question_text(cell: Any) -> str:
    """Of a chat, all that comes before the last reply."""
    chat = as_chat(cell)
    return as_text(chat[: -1 if chat[-1]["role"] == "assistant" else None] if chat else cell)


def require_one_question(cell: Any) -> None:
    if not re.fullmatch("|(system )?user( assistant)?", " ".join(message["role"] for message in as_chat(cell))):
        raise ValueError("not one question and its reply")


def choices_text(cell: Any) -> str:
    """A line for each choice, under the set's own label or else a letter."""
    cell = unpacked(cell)
    if isinstance(cell, dict):  # MedQA's {A: ...}, or ARC's {label: [...], text: [...]}
        pairs = zip(cell["label"], cell["text"], strict=False) if cell.keys() >= {"label", "text"} else cell.items()
        return "\n".join(f"{label}) {as_text(text)}" for label, text in pairs if text is not None)
    if not isinstance(cell, list) or all(re.match(r"\(?[A-Za-z] ?[).:]", as_text(choice)) for choice in cell):
        return as_text(cell)
    return choices_text(dict(zip([*ascii_uppercase, *range(27, len(cell) + 1)], cell, strict=False)))


def as_written(cell: Any) -> Work:
    return Work(text := as_text(cell), text)


def _first_solution(cell: Any) -> Work:
    return as_written(cell[:1] if isinstance(cell := unpacked(cell), list) else cell)


def _steps(cell: Any) -> Work:
    """`<<4+4=8>>` alone is a step. Within a sentence it is GSM8K's note to a calculator."""
    text = re.sub(r"(?m)^<<(.*)>>$", r"\1", as_text(unpacked(cell)).replace(">> <<", ">>\n<<"))
    return as_written(re.sub(r"<<[^<>\n]*=[^<>\n]*>>", "", text))


def reply(cell: Any) -> Work:
    """Thinking in tags and then a solution; or else working, whose last sentence may only give the result."""
    if chat := as_chat(cell):
        message = chat[-1] if chat[-1]["role"] == "assistant" else {}
        cell = message.get("content")
        if thinking := message.get("reasoning_content") or message.get("thinking") or message.get("reasoning"):
            return _thinking_and_solution(thinking, cell)
    *thinking, solution = THOUGHT_END.split(text := as_text(cell))
    if thinking:
        return _thinking_and_solution(thinking, solution)
    if re.match(r"<think|<\|begin_of_thought", text):
        raise ValueError("thinking that never ends")
    return Work(_steps(ENDING.sub("", text)).rationale, text)


def _thinking_and_solution(thinking: Any, solution: Any) -> Work:
    thinking, solution = (TAGS.sub("", as_text(cell)).strip() for cell in (thinking, solution))
    return Work(thinking, solution, solution)


def _s1k(trajectories: Any, attempt: Any) -> Work:
    return _thinking_and_solution(_first_solution(trajectories).text, attempt)


def _open_math_reasoning(generation: Any, problem_type: Any) -> Work:
    if problem_type != "has_answer_extracted":
        raise ValueError("no extracted answer")
    return reply(generation)


def _open_r1(generations: Any, verdicts: Any) -> Work:
    correct = [text for text, is_correct in zip(generations or [], verdicts or [], strict=False) if is_correct]
    if not correct:
        raise ValueError("no correct generation")
    return reply(correct[0])


def _labelled(completion: Any, labels: Any) -> Work:
    if re.search(r"(?i)false|\b0\b", as_text(labels)):
        raise ValueError("a completion that is labelled as wrong")
    return reply(completion)


# A prompt is whichever of these a table has, in this order. `None` stands for the column of its question.
PROMPT_PARTS = ("instruction", "context", "passage", "body", None, "options", "choices")
CHOICE_COLUMNS = ("options", "choices")
CHAT_COLUMNS = ("messages", "conversations", "conversation", "chosen")
# The first of these that a table has gives the result. Only WORKED_COLUMNS may have working before it.
RESULT_COLUMNS = (
    "final_answer",
    "expected_answer",
    "ground_truth",
    "answerkey",
    "answer",
    "correct",
    "gold",
    "target",
    "solution",
)
WORKED_COLUMNS = ("answer", "gold", "target", "solution")
RATIONALE_COLUMNS = ("rationale", "steps", "cot", "reasoning")  # these need a result beside them

# The first layout whose columns hold any working reads it, from these cells.
LAYOUTS: dict[tuple[str, ...], Callable[..., Work]] = {
    ("rationale",): as_written,  # ours, and AQuA
    ("steps",): _steps,  # GSM8K-Aug, ProsQA
    ("cot",): _steps,  # CODI
    ("thinking_trajectories", "attempt"): _s1k,
    ("deepseek_thinking_trajectory", "deepseek_attempt"): _thinking_and_solution,  # s1K-1.1
    ("deepseek_reasoning", "deepseek_solution"): _thinking_and_solution,  # OpenThoughts' metadata
    ("generated_solution", "problem_type"): _open_math_reasoning,
    ("generated_solution",): reply,  # OpenMathInstruct
    ("generations", "correctness_math_verify"): _open_r1,
    ("messages",): reply,  # TRL's conversational language modelling, NuminaMath
    ("conversations",): reply,  # ShareGPT, OpenThoughts
    ("conversation",): reply,
    ("completion", "label"): _labelled,  # TRL's unpaired preference
    ("completions", "labels"): _labelled,  # TRL's stepwise supervision
    ("completion",): reply,  # TRL's prompt-completion
    ("chosen",): reply,  # TRL's preference
    ("reasoning",): as_written,
    ("solution",): _first_solution,  # MATH, DeepScaleR, OlympiadBench
    ("response",): reply,  # DART-Math, MetaMathQA
    ("output",): reply,  # Alpaca
    ("answer",): reply,  # GSM8K, Orca-Math
}
