"""Running the oracle's own source on symbolic operands, and watching its stages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mmaspec.arithmetic.stages import intercept
from mmaspec_proofs.lemmas import map_symbols


def with_values(structure: Any, values: Mapping[str, int]) -> Any:
    """The same structure with a solver's value for each variable, or its least if it has none."""
    return map_symbols(lambda x, _: values.get(x.text, x.low), structure)


@dataclass(frozen=True)
class Call:
    """One call of a stage."""

    stage: Callable[..., Any]
    arguments: tuple[Any, ...]
    result: Any


def calls_of(run: Callable[[], Any], *stages: Callable[..., Any]) -> list[Call]:
    """The calls that `run` makes to these stages, in order, but not those inside one another."""
    by_body = {stage.__wrapped__: stage for stage in stages}  # type: ignore[attr-defined]
    calls = []

    def record(body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if body not in by_body:
            return body(*arguments)
        with intercept(None):
            calls.append(Call(by_body[body], arguments, body(*arguments)))
        return calls[-1].result

    with intercept(record):
        run()
    return calls
