"""Random matrices from a distribution that is stated in a few words."""

import math

import numpy as np

from mmaspec.errors import InputError, suggest
from mmaspec.matmul.quantisation import Values
from mmaspec.values.text import parse_real
from mmaspec.workloads.shapes import Shape, check_elements

MOST_DRAWN = 1 << 26

_DEFAULTS = {"normal": (0.0, 1.0), "uniform": (0.0, 1.0), "lognormal": (0.0, 1.0)}
_USAGE = "normal:MEAN,DEVIATION, uniform:LOW,HIGH or lognormal:MEAN,DEVIATION"


def draw_matrices(
    distribution: str, shape: Shape, generator: np.random.Generator
) -> tuple[Values, Values]:
    """A and B, with independent elements."""
    name, colon, text = str(distribution).strip().lower().partition(":")
    if name not in _DEFAULTS:
        raise InputError(f"a distribution is {_USAGE}, not {name!r}. {suggest(name, _DEFAULTS)}")
    try:
        first, second = map(parse_real, text.split(",")) if colon else _DEFAULTS[name]
    except ValueError:
        raise InputError(f"a distribution is {_USAGE}, not {distribution!r}") from None
    if not (math.isfinite(second - first) and second >= (first if name == "uniform" else 0)):
        raise InputError(
            f"{distribution}: both numbers must be finite, with no negative deviation, "
            "and HIGH no lower than LOW"
        )
    draw, (m, n, k) = getattr(generator, name), shape
    check_elements(max(m, n) * k, MOST_DRAWN, "a matrix that is drawn")
    return draw(first, second, (m, k)), draw(first, second, (k, n))


def seeded(seed: object) -> np.random.Generator:
    """The generator of a user's seed."""
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be an integer from 0 up, not {seed!r}")
    return np.random.default_rng(seed)
