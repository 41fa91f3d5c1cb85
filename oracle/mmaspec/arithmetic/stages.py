"""Named stages: the points at which a computation can be watched or cut.

A stage is a pure function. Explanations record each call of one, and proofs replace a call by
a fresh variable under a lemma. Both do so through `intercept`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple, cast

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
Body = TypeVar("Body", bound=Callable[..., Any])

PRECONDITIONS: dict[Callable[..., Any], Callable[..., Any]] = {}
"""By the body of each stage that has one."""

Interceptor = Callable[[Callable[..., Any], tuple[Any, ...]], Any]
"""Called in place of a stage, with the stage's own body and its arguments."""

_interceptor: ContextVar[Interceptor | None] = ContextVar("interceptor", default=None)


def stage(body: Callable[[*Arguments], Result]) -> Callable[[*Arguments], Result]:
    """Mark a function as a stage."""

    @wraps(body)
    def run(*arguments: *Arguments) -> Result:
        interceptor = _interceptor.get()
        if interceptor is None:
            return body(*arguments)
        return cast(Result, interceptor(body, arguments))

    return run


def requires(precondition: Callable[..., Any]) -> Callable[[Body], Body]:
    """State what a stage's arguments must meet. The theorem `preconditions` shows that they do."""

    def declare(body: Body) -> Body:
        PRECONDITIONS[body] = precondition
        return body

    return declare


@contextmanager
def intercept(interceptor: Interceptor | None) -> Iterator[None]:
    """Send every call of a stage, nested ones too, to the interceptor. None lifts it."""
    token = _interceptor.set(interceptor)
    try:
        yield
    finally:
        _interceptor.reset(token)
