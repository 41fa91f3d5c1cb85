"""The first stage at which two traces of one dot product part.

Units with different rules or block sizes have no stages in common to line up. What they share is
the exact sum, and a result is that sum plus the changes that the stages make to its terms. So
two traces part at the earliest change that one of them makes and the other doesn't.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from mmaspec.explaining.trace import Stage, StageName, Term
from mmaspec.values.exact import value_key


@dataclass(frozen=True)
class Change:
    """A term of a stage of one of the two traces."""

    side: int
    """0 for the first trace, and 1 for the second."""
    stage: Stage
    term: Term


def first_lone_change(
    first: Sequence[Stage], second: Sequence[Stage], block_size: int
) -> Change | None:
    """The earliest change that only one trace makes, or None if both make the same ones.

    Each trace may have such a change. One comes first if its term goes into the other's; failing
    that, if it is in an earlier block of the given size; failing that, by the order of the stages.
    """
    changes = [_changes(side, stages) for side, stages in enumerate((first, second))]
    lone = [one for pair in (changes, changes[::-1]) if (one := _first_lone(*pair))]

    def order(change: Change) -> tuple[int, ...]:
        own = change.term.sources
        follows = any(other.term.sources | own == own != other.term.sources for other in lone)
        block = max(own.bit_length() - 2, 0) // block_size
        return follows, block, [*StageName, change.stage.name].index(change.stage.name), own

    return min(lone, key=order, default=None)


def counterpart(change: Change, other: Sequence[Stage]) -> Change | None:
    """Where the other trace has the very same term in a stage of the same kind, if it does."""
    wanted = change.stage.name, change.term.sources, value_key(change.term.before)
    found = [
        Change(1 - change.side, stage, term)
        for stage in other
        for term in stage.terms
        if (stage.name, term.sources, value_key(term.before)) == wanted
    ]
    return next((one for one in found if one.term.after != change.term.after), None)


def _changes(side: int, stages: Sequence[Stage]) -> list[Change]:
    return [Change(side, stage, term) for stage in stages for term in stage.terms if term.error]


def _first_lone(own: Sequence[Change], other: Sequence[Change]) -> Change | None:
    unmatched, lone = Counter(map(_key, other)), []
    for change in own:
        unmatched[_key(change)] -= 1
        if unmatched[_key(change)] < 0:
            lone.append(change)
    in_first_stage = [change for change in lone if change.stage is lone[0].stage]
    return min(in_first_stage, key=lambda change: change.term.sources, default=None)


def _key(change: Change) -> Hashable:
    return change.term.sources, value_key(change.term.before), value_key(change.term.after)
