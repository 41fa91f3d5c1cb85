"""Verdicts that are kept between runs."""

from dataclasses import dataclass, replace

import pytest

import mmaspec
from mmaspec.arithmetic import AlignedSum
from mmaspec.formats import E4M3
from mmaspec_proofs import answers, prove, runner, verdicts
from mmaspec_proofs.instances import instances, theorems_named


def unit(**changes):
    parameters = {"a_format": "e4m3", "block_size": 2, "fraction_bits": 8, "name": "mine"}
    return mmaspec.custom_unit(**parameters | changes)


def with_rule(kind=AlignedSum, **changes):
    op = unit()
    return replace(op, form=replace(op.form, arithmetic=kind(**vars(op.arithmetic) | changes)))


@pytest.fixture
def run(monkeypatch):
    """Proves with the cache. Returns the results, and how many were not taken from it whole."""
    real, calls = runner.settle, []
    monkeypatch.setattr(runner, "settle", lambda *x: calls.append(x) or real(*x))

    def run(arch=None, theorem="chain-order", **options):
        calls.clear()
        return prove(theorem, arch=arch or unit(), **{"cache": True} | options), len(calls)

    return run


@pytest.mark.parametrize(
    ("theorem", "verdict"), [("chain-order", "refuted"), ("error-bound", "proved")]
)
def test_a_second_run_gives_the_same_result_and_says_cached(run, theorem, verdict):
    (first,), settled = run(theorem=theorem)
    assert (first.verdict, first.cached, settled) == (verdict, False, 1) and first.witness
    assert run(theorem=theorem) == ([replace(first, cached=True, seconds=0)], 0)


def test_without_the_cache_nothing_is_taken_from_it(run, tmp_path):
    run()
    assert run(cache=False)[1] == run(smt2=tmp_path)[1] == 1


def test_every_built_in_instance_has_a_key_of_its_own():
    todo = instances(theorems_named(["equivalence", "monotonic"]))
    assert len({verdicts._key(one) for one in todo} - {None}) == len(todo)


def test_a_unit_of_the_same_name_does_not_borrow_a_verdict(run):
    narrower = replace(E4M3, fraction_bits=2)  # It has the same name too.
    units = unit(), unit(fraction_bits=9), unit(rounding="up"), with_rule(a_format=narrower), unit()
    assert [run(arch, "preconditions")[1] for arch in units] == [1, 1, 1, 1, 0]


def test_unknown_is_not_kept(run, monkeypatch):
    monkeypatch.setattr(runner, "settle", lambda claim, subject, op, blank, prover: blank)
    assert run()[0][0].verdict == "unknown" and not verdicts.cache_file().exists()


def test_a_rule_from_elsewhere_is_not_kept(run):
    @dataclass(frozen=True, kw_only=True)
    class Mine(AlignedSum):
        pass

    units = unit(), with_rule(Mine), with_rule(Mine), unit()
    assert [run(arch, "preconditions")[1] for arch in units] == [1, 1, 1, 0]


def test_an_edit_makes_every_verdict_stale(run, monkeypatch, tmp_path):
    source = tmp_path / "module.py"
    source.write_text("x = 1")
    monkeypatch.setattr(verdicts, "_PACKAGES", (*verdicts._PACKAGES, tmp_path))
    monkeypatch.setattr(verdicts, "_LOADED", verdicts._sources())
    assert [run()[1], run()[1]] == [1, 0]
    source.write_text("x = 2")
    kept = verdicts.cache_file().read_bytes()
    assert run()[1] == run(unit(block_size=3))[1] == 1  # The old code is still the one that runs.
    assert verdicts.cache_file().read_bytes() == kept
    monkeypatch.setattr(verdicts, "_LOADED", verdicts._sources())
    assert [run()[1], run()[1]] == [1, 0]


@pytest.mark.parametrize(
    "damage",
    [lambda x: x.replace(b"refuted", b"proved"), lambda x: x[:-9], lambda x: b"\xff\0{" + x[9:]],
)
def test_a_damaged_verdict_is_settled_again(run, damage):
    run()
    verdicts.cache_file().write_bytes(damage(verdicts.cache_file().read_bytes()))
    (found,), settled = run()
    assert (found.verdict, settled, run()[1]) == ("refuted", 1, 0)


def test_a_cache_that_cannot_be_written_costs_only_time(run):
    verdicts.cache_file().mkdir(parents=True)
    assert run()[1] == run()[1] == 1


def test_the_oldest_entries_go(run, monkeypatch):
    monkeypatch.setattr(verdicts, "MOST", 2)
    assert [run(unit(block_size=size))[1] for size in (2, 3, 4, 3, 4, 2)] == [1, 1, 1, 0, 0, 1]
    monkeypatch.setattr(answers, "MOST", 4)
    for digest in "abcde":
        answers.remember(digest)
    answers.remembered()
    assert answers.remembered() == {"d", "e"}
