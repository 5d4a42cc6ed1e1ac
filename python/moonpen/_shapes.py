"""Reading a type annotation as what a script has to pass."""

from __future__ import annotations

import collections.abc as abstract
import json
import sys
import types
import typing
from typing import Any, NamedTuple

from moonpen._marks import exposure_of
from moonpen._native import Function


class Shape(NamedTuple):
    """A kind of value. A list has its item as its one part, a dict its value, and a union its choices."""

    kind: str
    text: str
    """The type as LuaLS writes it."""
    parts: tuple[Shape, ...] = ()
    only: bool | int | str | None = None
    """The one value that it takes, as a choice of a `Literal`."""


ANY = Shape("any", "any")
NIL = Shape("nil", "nil")

_SIMPLE: dict[Any, Shape] = {
    None: NIL,
    types.NoneType: NIL,
    bool: Shape("boolean", "boolean"),
    int: Shape("integer", "integer"),
    float: Shape("number", "number"),
    str: Shape("text", "string"),
    bytes: Shape("bytes", "string"),
    Function: Shape("function", "function"),
    abstract.Callable: Shape("function", "function"),
}
_LISTS = (list, abstract.Sequence, abstract.MutableSequence, abstract.Iterable, abstract.Collection)
_DICTS = (dict, abstract.Mapping, abstract.MutableMapping)


def hints_of(owner: object) -> dict[str, Any]:
    """Its annotations. One that cannot be resolved, as under `TYPE_CHECKING`, spoils no other."""
    hints = {}
    for holder in reversed(owner.__mro__) if isinstance(owner, type) else [owner]:
        scope = getattr(holder, "__globals__", None) or _module_scope(holder)
        try:
            annotations = dict(getattr(holder, "__annotations__", {}))
        except NameError:
            continue
        for name, annotation in annotations.items():
            alone = types.SimpleNamespace(__annotations__={name: annotation})
            try:
                hints[name] = typing.get_type_hints(alone, scope)[name]
            except (AttributeError, NameError, SyntaxError, TypeError):
                hints[name] = Any
    return hints


def _module_scope(holder: object) -> dict[str, Any]:
    return getattr(sys.modules.get(getattr(holder, "__module__", "")), "__dict__", {})


def union(choices: abstract.Iterable[Shape]) -> Shape:
    """What any of them takes."""
    parts = tuple(dict.fromkeys(p for one in choices for p in (one.parts if one.kind == "union" else [one])))
    if ANY in parts:
        return ANY
    text = "|".join(dict.fromkeys(part.text for part in parts if part != NIL))
    return Shape("union", (text + "?" if NIL in parts else text) if text else "nil", parts)


def shape_of(annotation: Any, enclosing: tuple[Any, ...] = ()) -> Shape:
    """What an annotation asks for. One that says nothing about plain data takes any value."""
    origin = typing.get_origin(annotation) or annotation
    arguments = typing.get_args(annotation)

    def inner(annotation: Any) -> Shape:
        return shape_of(annotation, (*enclosing, origin))

    if origin is typing.Union or origin is types.UnionType:
        return union(map(inner, arguments))
    if origin is typing.Literal:
        return union(_literal(value) for value in arguments)
    if origin is not None and not isinstance(origin, type):
        return ANY
    if origin in _SIMPLE:
        return _SIMPLE[origin]
    if origin in _LISTS or origin is tuple:
        item = union(inner(one) for one in arguments or [Any] if one is not ...)
        text = f"({item.text})" if {"?", "|"} & set(item.text) else item.text
        return Shape("list", text + "[]", (item,))
    if origin in _DICTS:
        key, value = map(inner, arguments or (Any, Any))
        return Shape("dict", f"table<{key.text}, {value.text}>" if arguments else "table", (value,))
    if origin is not None and typing.is_typeddict(origin):
        if origin in enclosing:
            return Shape("dict", "table", (ANY,))
        optional = getattr(origin, "__optional_keys__", ())
        fields = [
            f"{name}{'?' * (name in optional)}: {inner(h).text}" for name, h in hints_of(origin).items()
        ]
        return Shape("dict", "{ " + ", ".join(fields) + " }", (ANY,))
    if origin is not None and (exposure := exposure_of(origin)):
        return Shape("object", exposure.name)
    return ANY


def _literal(value: object) -> Shape:
    shape = _SIMPLE.get(type(value), ANY)
    if shape.kind not in {"boolean", "integer", "text"} or not isinstance(value, int | str):
        return shape
    return shape._replace(text=json.dumps(value, ensure_ascii=False), only=value)
