"""Seeds of which `make test` takes the first few, and `make thorough` the rest."""

import pytest


def seeds(count, quick):
    later = (pytest.param(seed, marks=pytest.mark.thorough) for seed in range(quick, count))
    return [*range(quick), *later]
