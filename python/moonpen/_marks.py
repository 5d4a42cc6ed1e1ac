"""What a host says of its functions and classes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, ParamSpec, TypeVar, cast, overload

P = ParamSpec("P")
R = TypeVar("R")
C = TypeVar("C", bound=type)

_EXPOSURE = "__moonpen_exposure__"


@dataclass(frozen=True)
class Capability:
    """A kind of authority. Tools name the one that they need, and work only while it is granted."""

    name: str
    description: str = ""
    risk: Literal["low", "medium", "high"] = "medium"
    scoped: bool = False
    """Whether a grant may be narrowed, as in `mail=example.org`."""
    developer_only: bool = False


@dataclass(frozen=True)
class Options:
    """What `tool` was told."""

    capability: str | None = None
    scoped_by: str | None = None
    actions: int = 1
    description: str | None = None
    unpack: bool = False
    reentrant: bool = False


@overload
def tool(function: Callable[P, R], /, **options: Any) -> Callable[P, R]: ...
@overload
def tool(
    *,
    capability: str | None = None,
    scoped_by: str | None = None,
    actions: int = 1,
    description: str | None = None,
    unpack: bool = False,
    reentrant: bool = False,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Gives a function options for when scripts call it. Python calls the result as it did the function.

    Args:
        capability: The capability that every call needs.
        scoped_by: The parameter whose argument a grant of that capability must have as its scope.
        actions: What a call costs of the `actions` budget.
        description: What the API text says of it, in place of its docstring.
        unpack: Whether the tuple that it returns is several results, and not a list.
        reentrant: Whether it uses the sandbox that called it. One that is handed a function always may.
    """
    if function is None:
        Options(**options)
        return lambda function: tool(function, **options)

    def plain(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    async def waiting(*arguments: Any, **keywords: Any) -> Any:
        return await function(*arguments, **keywords)

    # A wrapper takes the mark, so that one function can be several tools.
    marked = functools.wraps(function)(waiting if inspect.iscoroutinefunction(function) else plain)
    vars(marked)["__moonpen_options__"] = Options(**{**vars(options_of(function)), **options})
    return marked


def layers(function: Any) -> Iterable[Any]:
    """A function, and then each that it is a method, a wrapper or a partial application of."""
    while function is not None:
        yield function
        if isinstance(function, functools.partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        else:
            function = inspect.getattr_static(function, "__wrapped__", None)


def options_of(function: object) -> Options:
    """Its options. They hold through wrappers, so that none can shed a capability."""
    marks = (inspect.getattr_static(layer, "__moonpen_options__", None) for layer in layers(function))
    return next(filter(None, marks), Options())


@dataclass(frozen=True, eq=False)
class Exposure:
    """The members of a class that scripts see, with those of its base."""

    name: str
    owner: type = field(repr=False)
    members: tuple[str, ...]
    writable: tuple[str, ...]
    base: Exposure | None
    cache: list[Any] = field(default_factory=list, repr=False)


def exposure_of(kind: type) -> Exposure | None:
    """What scripts see of a class's instances, if it or a base is exposed. No `__getattr__` is asked."""
    if _EXPOSURE not in vars(kind) and (base := _nearest(kind.__mro__[1:])):
        setattr(kind, _EXPOSURE, _exposure(kind, None, (), (), base))
    return vars(kind).get(_EXPOSURE)


def _nearest(kinds: Iterable[type]) -> Exposure | None:
    exposed = (kind for kind in kinds if any(_EXPOSURE in vars(base) for base in kind.__mro__))
    return next(map(exposure_of, exposed), None)


def _exposure(
    kind: type,
    name: str | None,
    members: Iterable[str],
    writable: Iterable[str],
    base: Exposure | None = None,
) -> Exposure:
    writable = (writable,) if isinstance(writable, str) else tuple(writable)
    members = (*members, *writable)
    for member in members:
        if not isinstance(member, str):
            raise TypeError(f"a member is given by its name, not as a {type(member).__name__}")
        if member.startswith("__") or not member.isidentifier():
            raise ValueError(f"{member!r} cannot be exposed")
    if base:
        members, writable = (*base.members, *members), (*base.writable, *writable)
    return Exposure(name or kind.__name__, kind, tuple(dict.fromkeys(members)), writable, base)


def expose(*members: str, writable: Iterable[str] = (), name: str | None = None) -> Callable[[C], C]:
    """Lets a class's instances enter sandboxes. Scripts see only these members and those of exposed bases.

    Args:
        members: The methods that scripts can call, and the attributes that they can read.
        writable: The attributes that they can also assign to.
        name: What scripts and rules call the class, in place of its own name.
    """

    def mark(kind: C) -> C:
        setattr(kind, _EXPOSURE, _exposure(kind, name, members, writable, _nearest(kind.__mro__[1:])))
        return kind

    return mark


_shared_exposure = functools.lru_cache(maxsize=256)(_exposure)


class Exposed:
    """One object of any class, and the members that scripts see of it. It comes back as the object itself."""

    __slots__ = ("_exposure", "target")

    def __init__(self, target: object, *members: str, writable: Iterable[str] = (), name: str | None = None):
        self.target = target
        writable = writable if isinstance(writable, str) else tuple(writable)
        self._exposure = _shared_exposure(cast(Any, type(target)), name, members, writable)
