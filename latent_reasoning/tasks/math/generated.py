"""The built-in tasks for thought models. A recipe or `eval` names one where it would name a file."""

from collections.abc import Callable
from functools import partial

from datasets import Dataset

from latent_reasoning.tasks.math.arithmetic import generate_arithmetic
from latent_reasoning.tasks.math.multiplication import generate_multiplication, generate_typed_multiplication
from latent_reasoning.tasks.routes import FEW_TOWNS, check_route, generate_routes

# name: (split, number of rows) -> traces
GENERATORS: dict[str, Callable[[str, int | None], Dataset]] = {
    "arithmetic": generate_arithmetic,
    "multiplication": generate_multiplication,
    "multiplication_typed": generate_typed_multiplication,
    "routes": generate_routes,
    "routes_small": partial(generate_routes, sizes=FEW_TOWNS),
    **{
        f"multiplication_{a}x{b}": partial(generate_multiplication, digits=(a, b))
        for a in range(1, 10)
        for b in range(1, 10)
    },
}

# name: (question, text) -> whether it is right, for the tasks that the math grader cannot judge
CHECKERS: dict[str, Callable[[str, str], bool]] = {"routes": check_route, "routes_small": check_route}
