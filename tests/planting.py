"""Planting a fault in the product's source."""

import inspect
import textwrap


def plant(monkeypatch, function, old, new):
    """Recompile one function of the oracle with a piece of its source replaced."""
    body = inspect.unwrap(function)
    source = textwrap.dedent(inspect.getsource(body))
    source = source[source.index("def ") :]
    assert source.count(old) == 1
    scope = {}
    exec(source.replace(old, new), body.__globals__, scope)
    monkeypatch.setattr(body, "__code__", scope[body.__name__].__code__)
