"""Beyond the FLM paper: a sampler that holds the flow's time still, and runs each puzzle until it settles."""

from collections.abc import Callable

import torch
from torch import Tensor

from latent_reasoning.modeling.core.row_noise import RowNoise, precise
from latent_reasoning.modeling.solvers.denoiser import Denoise
from latent_reasoning.modeling.solvers.solver import Sampling
from latent_reasoning.modeling.solvers.token_choice import choose_tokens, token_probabilities

# (prompts, their likeliest answers) -> which of these obey the rules
Check = Callable[[Tensor, Tensor], Tensor]


def held_state(prediction: Tensor, noise: Tensor, time: float) -> Tensor:
    """Eq. 2, with a prediction in place of the answer. A first state has none: 0."""
    return (1 - time) * noise + time * prediction


def hold_until_settled(
    denoise: Denoise,
    sampling: Sampling,
    time: float,
    vocab_size: int,
    patience: int,
    min_confidence: float,
    restart_after: int,
    check: Check | None,
) -> Tensor:
    """Each step noises the last prediction afresh, and predicts again. `num_steps` is a budget of evaluations.

    A row leaves the batch once its likeliest tokens have stayed the same for `patience` evaluations, each with
    a probability of at least `min_confidence`; or, given `check`, once they pass it. A row that never does
    answers with its most confident prediction. With `do_sample`, tokens drawn from a prediction are fed back in
    its place. A waiting row takes the place of each that leaves.
    """
    noise, shape = sampling.noise.of_rows(denoise.in_batch), (sampling.answer_length, vocab_size)
    answers = denoise.rows.new_zeros(sampling.noise.num_rows, sampling.answer_length)
    best_scores = precise(torch.full_like(answers[:, 0], -torch.inf, dtype=torch.float32))
    prediction, unchanged = best_scores.new_zeros(noise.num_rows, *shape), torch.zeros_like(denoise.rows)
    while noise.num_rows:
        if restart_after and (restarting := denoise.steps % restart_after == 0).any():
            denoise.forget(restarting)
            prediction[restarting], unchanged[restarting] = 0, 0
        previous = prediction
        fed = _drawn(previous, noise) if sampling.do_sample else previous
        prediction = token_probabilities(denoise(held_state(fed.float(), noise.normal(*shape), time), time))
        confidence, tokens = prediction.max(dim=-1)
        unchanged = (unchanged + 1) * (tokens == previous.argmax(dim=-1)).all(dim=1)
        settled = (unchanged >= patience) & (confidence.amin(dim=1) >= min_confidence)
        done = settled if check is None else check(denoise.input_ids, tokens)
        scores = confidence.log().sum(dim=1)
        better = done | (scores > best_scores[denoise.rows])
        answers[denoise.rows[better]], best_scores[denoise.rows[better]] = tokens[better], scores[better]
        if denoise.observer:
            denoise.observer.keep_answer(denoise.rows[better], done[better])
        if (leaving := done | (denoise.steps == sampling.num_steps)).any():
            denoise.note_settled(denoise.rows[leaving], answers)
            prediction, unchanged = denoise.replace(leaving, prediction, unchanged)
            noise = sampling.noise.of_rows(denoise.in_batch)
    return answers


def _drawn(prediction: Tensor, noise: RowNoise) -> Tensor:
    """One-hot tokens; zeros where there is no prediction yet."""
    tokens = choose_tokens(prediction, noise, do_sample=True)
    return tokens[..., None] == torch.arange(prediction.shape[-1], device=tokens.device)
