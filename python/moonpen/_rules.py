"""Rules on the values that enter a sandbox. They are descriptions, which each sandbox reads for itself."""

from __future__ import annotations

import builtins
from dataclasses import dataclass
from typing import Any, Literal

from moonpen._marks import exposure_of
from moonpen._native import SharedTable


@dataclass(frozen=True, eq=False)
class Match:
    """Which values a rule is about. Combine them with `&`, `|` and `~`."""

    kind: str
    detail: Any

    @staticmethod
    def value(value: object) -> Match:
        """One function, exposed object, shared table, string, number or boolean."""
        return Match("value", value)

    @staticmethod
    def name(name: str) -> Match:
        """A tool or a standard function, such as `os.time`, or the whole table of such, such as `os`."""
        return Match("name", name)

    @staticmethod
    def type(
        name: Literal["boolean", "number", "string", "table", "function", "userdata", "thread"],
    ) -> Match:
        """Every value of a Lua type."""
        return Match("type", name)

    @staticmethod
    def instance(kind: builtins.type | str) -> Match:
        """The objects of an exposed class, which may be given by name, and of every class that extends it."""
        if isinstance(kind, str):
            return Match("class", kind)
        exposure = exposure_of(kind)
        if exposure is None:
            raise TypeError(f"{kind.__name__} is not decorated with @moonpen.expose; give its name")
        return Match("class", exposure.name)

    @staticmethod
    def tree(table: SharedTable) -> Match:
        """A shared table, and every table that is within it when the rule is added."""
        return Match("tree", table)

    def __and__(self, other: Match) -> Match:
        return Match("and", (self, other))

    def __or__(self, other: Match) -> Match:
        return Match("or", (self, other))

    def __invert__(self) -> Match:
        return Match("not", self)


@dataclass(frozen=True, eq=False)
class Rule:
    """What happens to some values. The last rule that matches decides, except that `forbid` beats all."""

    action: str
    match: Match
    detail: Any = None

    @staticmethod
    def allow(match: Match) -> Rule:
        """They enter as they are."""
        return Rule("allow", match)

    @staticmethod
    def writable(match: Match) -> Rule:
        """They enter, and scripts can write to those that are shared tables."""
        return Rule("writable", match)

    @staticmethod
    def block(match: Match) -> Rule:
        """They read as nil."""
        return Rule("block", match)

    @staticmethod
    def deny(match: Match, message: str = "a rule denies this value") -> Rule:
        """Coming upon one raises `ACCESS_DENIED`."""
        return Rule("deny", match, message)

    @staticmethod
    def forbid(match: Match, message: str = "a rule forbids this value") -> Rule:
        """Coming upon one terminates the sandbox."""
        return Rule("forbid", match, message)

    @staticmethod
    def redirect(match: Match, replacement: object) -> Rule:
        """Another value enters in their place."""
        return Rule("redirect", match, replacement)
