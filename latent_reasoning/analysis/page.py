"""One self-contained HTML page that shows how a model reaches its answer to one input."""

import html
import json
import secrets
import shlex
from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from transformers import PreTrainedModel

from latent_reasoning.analysis.solver_steps import solver_steps
from latent_reasoning.checkpoints import FOLDER
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.modeling.thoughts.thought_model import ThoughtModel, is_thought_model
from latent_reasoning.pipelines.latent_reasoning_pipeline import OWN_ARGUMENTS, LatentReasoningPipeline

NUM_CHAINS = 6
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True, undefined=StrictUndefined
)


class Page(str):
    """An HTML document. A notebook shows it in a frame, which keeps its style and script apart from the notebook's."""

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 46rem; border: 0"
        return (
            f'<iframe title="Inspection" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self)}"></iframe>'
        )


def inspection_page(model: PreTrainedModel, text: str, /, seed: int | None = 0, **options: object) -> Page:
    """For a solver, the board at each step; for a thought model, `num_samples` chains of decoded thoughts (6).

    Other options go to `generate`. For a `seed` of None one is drawn, so that the page can name it.
    """
    for name in options.keys() & {*OWN_ARGUMENTS, "callback", "return_trajectory"}:
        raise ValueError(f"`{name}` does not apply: the page sets it itself.")
    options = {"seed": secrets.randbits(31) if seed is None else seed, **options}
    if is_thought_model(model):
        template, content = "thoughts.html", _chains(model, text, options)
    elif hasattr(model, "sampling_options"):
        if "num_samples" in options:
            raise ValueError("`num_samples` does not apply: a solver's page shows one sample, which `seed` chooses.")
        template, content = "board.html", solver_steps(model, text, options)
    else:
        raise ValueError(f"{type(model).__name__} has neither thoughts nor a solver's steps to show.")
    return Page(TEMPLATES.get_template(template).render(content, text=text, origin=_origin(model, text, options)))


def _chains(model: ThoughtModel, text: str, options: dict) -> dict[str, object]:
    pipe = LatentReasoningPipeline(model, model.saved_tokenizer, device=model.device)
    samples = (result := pipe(text, **{"num_samples": NUM_CHAINS, **options, "decode_thoughts": True}))["samples"]
    votes = Counter(sample["answer"] for sample in samples)
    budget = model.config.thinking_options(**options)
    return {
        "answer": result["answer"],
        "samples": samples,
        "votes": dict(votes.most_common()),
        "leaders": [answer for answer, count in votes.items() if answer and count == votes[result["answer"]]],
        "num_truncated": sum("truncated" in sample for sample in samples),
        "max_thoughts": budget.max_thoughts if budget.min_thoughts < budget.max_thoughts else None,
        "reader": "what its CR-VAE reads in them" if hasattr(model, "get_crvae") else "the tokens nearest to them",
        "settings": {**options, **asdict(budget), "num_samples": len(samples)},
    }


def _origin(model: PreTrainedModel, text: str, options: dict) -> dict[str, str]:
    """What it takes to make the page again."""
    name = model.name_or_path
    name = Path(name).name if Path(name).parent == FOLDER else name
    # What is not text is written as a recipe would read it. A function has no such form, and is only named.
    written = partial(json.dumps, default=repr, separators=(",", ": "))
    flags = [f"--{key}={value if isinstance(value, str) else written(value)}" for key, value in options.items()]
    flags += ["--trust_remote_code"] * bool(getattr(model.config, "own_code", None)) + ["--output=page.html"]
    # The input comes first where it can, since argparse takes a flag with a space in it for the input.
    words = [name or "MODEL", *([*flags, "--", text] if text.startswith("-") else [text, *flags])]
    return {
        "model": f"{name or 'not saved'} ({type(model).__name__})",
        "weights": f"SHA-256 {weights_digest(model)[:12]}, {model.dtype} on {model.device.type}",
        "command": shlex.join(["latent-reasoning", "inspect", *words]),
    }
