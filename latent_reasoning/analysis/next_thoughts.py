"""Many next thoughts from one state: Figure 4 and Tables 5 and 6 of the ATF paper."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from latent_reasoning.analysis.report import Report, panels
from latent_reasoning.modeling.core.options import MAX_SAMPLES, require_int
from latent_reasoning.modeling.core.portable import evaluating, weights_digest
from latent_reasoning.modeling.core.row_noise import RowNoise

NUM_COLOURS = 10
LABEL_LENGTH = 40


def next_thoughts(
    models: Sequence[Any],
    question: str,
    after: int = 0,
    guidance: float | list[float] = 1.0,
    num_samples: int = 256,
    seed: int = 0,
) -> Report:
    """A panel for each model and, with a flow head, each `guidance`; and how often each text is decoded.

    The first model samples `after` thoughts, and all go on from those. So all must share one CR-VAE.
    A text is that of the new thought's chunk, with the prior's mean for any registers that the chunk still lacks.
    """
    require_int("after", after, 0)
    require_int("seed", seed, 0)
    require_int("num_samples", num_samples, 2, MAX_SAMPLES)
    if not models or any(model.config.model_type != "atf" for model in models):
        raise ValueError("Only an ATF model has thoughts.")
    crvae = models[0].get_crvae()
    if len({weights_digest(model.get_crvae()) for model in models}) > 1:
        raise ValueError("The models were trained on different CR-VAEs, so their thoughts cannot be compared.")
    bounds = {"min_thoughts": after, "max_thoughts": after, "max_new_tokens": 1}
    prompt = _prompt(models[0], question, after)
    history = models[0].generate(prompt, seed=seed, return_dict_in_generate=True, **bounds).thoughts.cpu()
    clouds, scales = {}, guidance if isinstance(guidance, list | tuple) else [guidance]
    for number, model in enumerate(models, start=1):
        is_flow = model.config.has_flow_head
        for scale in scales if is_flow else [1.0]:
            title = f"{number}. {model.config.head_type}" + f", guidance {scale}" * is_flow
            clouds[title] = sample_next(model, _prompt(model, question, after), history, scale, num_samples, seed)
    texts = {
        title: [chunks[-1] for chunks in crvae.decode_chunks(torch.cat([history.expand(num_samples, -1, -1), z], 1))]
        for title, z in clouds.items()
    }
    spreads = {title: z.var(dim=0).mean().sqrt().item() / models[0].config.crvae_scale for title, z in clouds.items()}
    rows = [
        {"head": title, "spread": spreads[title], "text": text, "samples": count}
        for title in clouds
        for text, count in Counter(texts[title]).most_common()
    ]
    return Report("next_thoughts", rows, _plot(clouds, texts))


@torch.no_grad()
def sample_next(model: Any, prompt: Tensor, history: Tensor, guidance: float, count: int, seed: int) -> Tensor:
    """`[count, 1, latent_dim]` thoughts that could follow `history`, `[1, T, latent_dim]`."""
    options = model.config.thinking_options(thought_guidance=guidance)
    length = torch.tensor([history.shape[1]], device=model.device)
    with evaluating(model):
        embeds, _ = model.embed_context(prompt, torch.ones_like(prompt), history.to(model.device), length, options)
        earlier = model.normalize(history.to(model.device)).unbind(1)
        state = model.head_input(model.run_backbone(embeds[:, :-1])[0][:, -1], earlier)  # before `</latent>`
        noise = RowNoise(prompt, None, count, seed, stream="next thought").normal(model.config.latent_dim)
        thoughts = model.thought_head.sample(state.expand(count, -1), noise, options.num_flow_steps, guidance)
    return model.denormalize(thoughts)[:, None].cpu()


def _prompt(model: Any, question: str, after: int) -> Tensor:
    ids = model.encode_prompt(question, model.saved_tokenizer, max_thoughts=after, max_new_tokens=1)
    return torch.tensor([ids], device=model.device)


def _plot(clouds: dict[str, Tensor], texts: dict[str, list[str]]) -> Any:
    """On the first two principal components of all the samples. The commonest texts get a colour each."""
    everything = torch.cat(list(clouds.values()))[:, 0]
    centre = everything.mean(dim=0)
    directions = torch.linalg.svd(everything - centre, full_matrices=False).Vh[:2]
    common = [text for text, _ in Counter(text for each in texts.values() for text in each).most_common(NUM_COLOURS)]
    colours = {text: f"C{index}" for index, text in enumerate(common)}
    figure, axes = panels(len(clouds), sharex=True, sharey=True)
    figure.set_figwidth(3.3 * len(clouds) + 2.6)
    for panel, (title, thoughts) in zip(axes, clouds.items(), strict=True):
        points = (thoughts[:, 0] - centre) @ directions.T
        panel.scatter(points[:, 0], points[:, -1], s=14, c=[colours.get(t, "black") for t in texts[title]], alpha=0.7)
        panel.set(title=title, xticks=[], yticks=[])
    handles = [axes[0].scatter([], [], color=colour) for colour in colours.values()]
    labels = [repr(text[:LABEL_LENGTH]) for text in common]
    for label in figure.legend(handles, labels, loc="outside right center", title="Decodes to").get_texts():
        label.set_parse_math(False)
    return figure
