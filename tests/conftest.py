"""Settings for all tests: seeded hypothesis runs, and no skips in CI but for what it can't install.

That is a GPU, and the reference data where it is not beside the checkout.
"""

import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from mmaspec.arithmetic import RULES
from shared_data import SHARED, needs_shared

_tests = count()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def forbid_skip(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"in CI a test may skip only for a GPU or the data. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    no_data = needs_shared.mark in item.iter_markers() and not SHARED.is_dir()
    return report if no_data or item.get_closest_marker("gpu") else forbid_skip(report)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return forbid_skip((yield))


@pytest.fixture(autouse=True)
def built_in_rules_only():
    """A rule that a test defines is forgotten after it."""
    built_in = dict(RULES)
    yield
    RULES.clear()
    RULES.update(built_in)


@pytest.fixture(autouse=True)
def no_cached_answers(monkeypatch, tmp_path_factory):
    """Each test starts with no answers of the solver's, and leaves none in the user's cache."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{next(_tests)}"
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
