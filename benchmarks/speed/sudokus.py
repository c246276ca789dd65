"""Puzzles a second of the bundled `sudoku_diabolical` model, by default and compiled with a refilled batch."""

from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModel

from benchmarks.speed.setups import Setup
from benchmarks.speed.timing import flops_per_second, print_ratio, print_share, race, seconds, show
from latent_reasoning import bundled, generate_sudokus
from latent_reasoning.modeling.solvers.solver import pad_prompts

BATCH, REFILLED_ROWS = 64, 16  # the default of `eval`, and as many as PyTorch's layers keep in the cache


def sudokus(setup: Setup) -> None:
    model = AutoModel.from_pretrained(bundled("sudoku_diabolical")).to(setup.device)
    puzzles = generate_sudokus(setup.length(128), 25, seed="speed")["input"]
    ids = pad_prompts([model.encode_prompt(puzzle, model.saved_tokenizer) for puzzle in puzzles]).to(setup.device)
    solve = partial(model.generate, seed=0, return_dict_in_generate=True)
    paths = {
        "default": lambda: [solve(batch) for batch in ids.split(BATCH)],
        "refilled": lambda: [solve(ids, rows_at_once=REFILLED_ROWS)],
        "compiled and refilled": lambda: [solve(ids, rows_at_once=BATCH, compile=True)],
    }
    outputs = {name: path() for name, path in paths.items()}
    times = race({name: partial(seconds, path) for name, path in paths.items()}, setup.long_repeats, warm_up=False)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model.evaluate(ids[:1], None, ids[:1], torch.zeros(1, device=setup.device))
    limit = flops_per_second(model.device, model.dtype, setup.probe_side)
    for name, parts in outputs.items():
        evaluations = sum(int(part.num_evaluations.sum()) for part in parts)
        solved = int(model.are_solved(ids, torch.cat([part.sequences for part in parts])).sum())
        show(f"{name}, solved", f"{solved} of {len(ids)}, in {evaluations:,} evaluations")
        print_share(name, evaluations * counter.get_total_flops(), times[name], limit)
    for name in list(paths)[1:]:
        print_ratio(f"default / {name}", times["default"], times[name])
