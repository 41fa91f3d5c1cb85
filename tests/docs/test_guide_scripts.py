"""The guides' scripts draw their plots, and print what the guides say that they show."""

import re
import runpy
from pathlib import Path

import pytest

pytest.importorskip("matplotlib")

SCRIPTS = Path(__file__).parents[2] / "docs" / "guides" / "scripts"


@pytest.fixture
def figures_of(tmp_path, capsys):
    """Run a script, and return the numbers that follow the colons in each line that it prints."""

    def run(name):
        runpy.run_path(str(SCRIPTS / name))["main"](str(tmp_path / "plot.png"))
        assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
        lines = capsys.readouterr().out.splitlines()
        return [[float(number) for number in re.findall(r": (\S+)", line)] for line in lines]

    return run


def test_only_cdna3_is_biased_downward(figures_of):
    cdna3, cdna2, hopper = figures_of("cdna3_bias.py")
    assert max(cdna3) < -0.02
    assert set(cdna2 + hopper) == {0}


def test_promotion_cures_hoppers_fp8(figures_of):
    errors = [error for (error,) in figures_of("fp8_promotion.py")]
    for one_chain, every_1024, every_128 in errors[:3], errors[3:]:
        assert one_chain > 4 * every_1024 > 16 * every_128


def test_mma_sync_is_more_accurate_than_wgmma(figures_of):
    (wgmma,), (mma_sync,) = figures_of("fp8_two_paths.py")
    assert wgmma > 1000 * mma_sync


def test_adas_sum_falls_short_by_what_the_guide_works_out(figures_of):
    exact_terms = 342 * 16  # the blocks up to the first sum beyond 512
    shortened = exact_terms * 3 / 32 + (8192 - exact_terms) * 2 / 32
    assert figures_of("ada_short_sum.py") == [[shortened], [768]]
