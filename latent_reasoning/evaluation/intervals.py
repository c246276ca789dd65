"""Confidence intervals."""

import math
from statistics import NormalDist


def wilson_interval(successes: float, trials: int) -> tuple[float, float]:
    """The 95% score interval of a proportion. Unlike the normal one, it has a width at 0% and at 100%."""
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z**2 / 2) / (trials + z**2)
    radius = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return max(0.0, centre - radius), min(1.0, centre + radius)
