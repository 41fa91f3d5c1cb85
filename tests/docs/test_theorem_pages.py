"""The site shows a verdict only as a current saved run gave it."""

import re
from dataclasses import replace

import pytest

from mmaspec.units.catalog import architecture
from mmaspec_proofs import prove, results
from spec_pages import theorems, verdicts


@pytest.fixture(scope="module")
def real():
    """Volta's and Turing's m8n8k4 rounds one product rightly, except into f16."""
    found = prove("single-product", arch=["Volta", "Turing"], jobs=1)
    return {one.verdict: one for one in found if one.architectures == ("Volta", "Turing")}


@pytest.fixture
def save(monkeypatch):
    def use(*saved, stale=False):
        run = results.SavedRun(stale, "z3", 1.0, list(saved)) if saved else None
        monkeypatch.setattr(results, "load", lambda: run)
        verdicts.entries.cache_clear()

    yield use
    verdicts.entries.cache_clear()


def verdicts_in(page):
    return set(re.findall(r'class="badge \w+">(.*?)<', page) + re.findall(r'title="(.*?)"', page))


@pytest.mark.parametrize(
    ("changed", "stale", "shown"),
    [
        ({}, False, {"proved", "not run"}),
        ({}, True, {"stale"}),
        ({"verdict": "unknown"}, False, {"unknown", "not run"}),
        ({"unit": "one that no longer exists"}, False, {"not run"}),
    ],
)
def test_proved_takes_a_current_proof(real, save, changed, stale, shown):
    save(replace(real["proved"], **changed), stale=stale)
    for page in (theorems.statements(), verdicts.matrix(), verdicts.matrix(architecture("Volta"))):
        assert verdicts_in(page) == shown
    assert ("stale" in verdicts.status()) == stale


def test_without_a_run_nothing_has_a_verdict(save):
    save()
    assert verdicts_in(theorems.statements() + verdicts.matrix()) == {"not run"}
    assert "No run is saved" in verdicts.status()


def test_an_architecture_does_not_borrow_anothers_proof(real, save):
    save(real["proved"])
    assert verdicts_in(verdicts.matrix(architecture("Hopper"))) == {"not run"}


def test_a_refutation_shows_its_witness(real, save):
    save(real["refuted"])
    (witness,) = re.findall(r"\*\*Counterexample .*?:::", theorems.statements(), flags=re.DOTALL)
    assert f"gives `{real['refuted'].witness['d']}`" in witness


def test_each_instance_has_a_name_of_its_own(save):
    save()
    names = [(one.result.theorem, one.result.claim, one.result.unit) for one in verdicts.entries()]
    assert len(set(names)) == len(names)
