"""What a call may use, and what it has used."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from moonpen._native import check_limits, default_limits

_DEFAULT = default_limits()


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """What a sandbox may use. Memory is a budget of the sandbox; the others start afresh with each call.

    `None` lifts a limit. A count may be written as a whole float, such as `1e6`.
    """

    fuel: float | None = _DEFAULT["fuel"]
    """Units of work, each about one simple instruction."""
    time: float | None = _DEFAULT["time"]
    """Seconds spent running."""
    wall: float | None = _DEFAULT["wall"]
    """Seconds from the start of the call, waits included."""
    memory: float = _DEFAULT["memory"]
    """Bytes of live data."""
    output: float = _DEFAULT["output"]
    """Bytes printed and returned."""
    source: float = _DEFAULT["source"]
    """Bytes of one chunk of source."""
    actions: float | None = _DEFAULT["actions"]
    """What the calls of tools may cost in all."""

    def __post_init__(self) -> None:
        check_limits(self)


class Usage(NamedTuple):
    """What the last call used."""

    fuel: int
    time: float
    """Seconds spent running."""
    peak_memory: int
    """The most bytes that the sandbox has had in use, garbage included."""
    host_calls: int
    """How often the script called for something outside, whether or not it was allowed."""
    actions: int
