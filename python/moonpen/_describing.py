"""Telling the extension what a function takes and what a class shows."""

from __future__ import annotations

import functools
import inspect
import types
import typing
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from moonpen._marks import Exposed, Exposure, Options, exposure_of, layers, options_of
from moonpen._native import Class, Signature
from moonpen._shapes import ANY, NIL, Shape, hints_of, shape_of

_FUNCTIONS = (types.FunctionType, types.MethodType, types.BuiltinFunctionType, functools.partial)


class Parameter(NamedTuple):
    name: str
    shape: Shape
    is_optional: bool = False
    has_keyword: bool = False


class Description(NamedTuple):
    """What a `Signature` is made from."""

    name: str
    text: str
    options: Options
    parameters: list[Parameter]
    rest: Shape | None
    keywords: list[Parameter]
    other_keywords: Shape | None
    results: list[str]


_signatures: weakref.WeakKeyDictionary[Any, dict[bool, Signature]] = weakref.WeakKeyDictionary()


def signature_of(function: Callable[..., Any]) -> Signature:
    """What a function takes and gives. Working that out costs more than a sandbox does, so it is kept."""
    plain = function.__func__ if inspect.ismethod(function) else function
    known = _signatures.setdefault(plain, {}) if inspect.isfunction(plain) else {}
    is_bound = plain is not function
    if is_bound not in known:
        known[is_bound] = Signature(_describe(function))
    return known[is_bound]


def _describe(function: Callable[..., Any], skipped: int = 0) -> Description:
    if not callable(function):
        raise TypeError(f"a tool must be callable, and {type(function).__name__} is not")
    *_, innermost = wrappers = list(layers(function))
    options = options_of(function)
    is_object = not inspect.isroutine(innermost) and not isinstance(innermost, type)
    hints = hints_of(type(innermost).__call__ if is_object else innermost)
    try:
        declared = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        declared = [inspect.Parameter("arguments", inspect.Parameter.VAR_POSITIONAL)]
    if skipped and declared and declared[0].kind != inspect.Parameter.VAR_POSITIONAL:
        del declared[0]

    # What a partial application has fixed is the host's choice, which no script may override.
    partials = [layer for layer in wrappers if isinstance(layer, functools.partial)]
    fixed = {name for partial in partials for name in partial.keywords}
    parameters, keywords, rest, other_keywords = [], [], None, None
    for one in (one for one in declared if one.name not in fixed):
        shape, is_optional = shape_of(hints.get(one.name, Any)), one.default is not one.empty
        if one.kind == one.VAR_POSITIONAL:
            rest = shape
        elif one.kind == one.VAR_KEYWORD:
            other_keywords = None if fixed else shape
        elif one.kind == one.KEYWORD_ONLY:
            keywords.append(Parameter(one.name, shape, is_optional, True))
        else:
            parameters.append(Parameter(one.name, shape, is_optional, one.kind != one.POSITIONAL_ONLY))

    name = getattr(innermost, "__name__", type(innermost).__name__)
    text = options.description if options.description is not None else inspect.getdoc(innermost) or ""
    results = _results(hints.get("return", Any), options.unpack)
    return Description(name, text, options, parameters, rest, keywords, other_keywords, results)


def _results(annotation: Any, unpack: bool) -> list[str]:
    if not unpack:
        shape = shape_of(annotation)
        return [] if shape == NIL else [shape.text]
    parts = typing.get_args(annotation) if typing.get_origin(annotation) is tuple else (Any, ...)
    return ["..." + shape_of(parts[0]).text] if ... in parts else [shape_of(part).text for part in parts]


class Attribute(NamedTuple):
    name: str
    shape: Shape
    text: str
    is_writable: bool
    capability: str | None


def class_of(exposure: Exposure) -> Class:
    """What scripts can do with the objects of an exposed class."""
    if not exposure.cache:
        methods, attributes, hints = [], [], hints_of(exposure.owner)
        for name in exposure.members:
            member, is_writable = (
                inspect.getattr_static(exposure.owner, name, None),
                name in exposure.writable,
            )
            if _is_inherited(exposure, name):
                continue
            getter = getattr(member, "fget", None)
            if isinstance(member, functools.cached_property):
                getter = member.func
            if getter:
                shape, options = shape_of(hints_of(getter).get("return", Any)), options_of(getter)
                text = inspect.getdoc(getter) or ""
                attributes.append(Attribute(name, shape, text, is_writable, options.capability))
            elif inspect.isroutine(member) and not is_writable:
                has_self = not isinstance(
                    member, staticmethod | classmethod | types.ClassMethodDescriptorType
                )
                methods.append((name, Signature(_describe(getattr(exposure.owner, name), has_self))))
            else:
                shape = shape_of(hints[name]) if name in hints else ANY
                attributes.append(Attribute(name, shape, "", is_writable, None))
        base = class_of(exposure.base) if exposure.base else None
        text = inspect.cleandoc(exposure.owner.__doc__ or "")
        # A dataclass without a docstring is given one that lists all its fields, and their defaults.
        text = "" if text.startswith(exposure.owner.__name__ + "(") else text
        exposure.cache.append(Class(exposure.name, text, base, methods, attributes))
    return typing.cast(Class, exposure.cache[0])


def _is_inherited(exposure: Exposure, name: str) -> bool:
    """Whether the base's member will do. An override may take other arguments, or need another capability."""
    base = exposure.base
    if base is None or name not in base.members or (name in base.writable) != (name in exposure.writable):
        return False
    return inspect.getattr_static(base.owner, name, None) is inspect.getattr_static(
        exposure.owner, name, None
    )


def declared_class(kind: type) -> Class:
    """The same for a class that is listed for the API text."""
    exposure = exposure_of(kind)
    if exposure is None:
        raise TypeError(f"{kind.__name__} is not decorated with @moonpen.expose")
    return class_of(exposure)


def entrance_of(value: object) -> tuple[object, Signature | Class] | None:
    """How something that is no plain data enters a sandbox, if it may.

    Classes and other callable objects do not, since they are easily left in data by mistake.
    """
    if isinstance(value, Exposed):
        return value.target, class_of(value._exposure)
    if exposure := exposure_of(type(value)):
        return value, class_of(exposure)
    if issubclass(type(value), _FUNCTIONS):
        return value, signature_of(typing.cast(Callable[..., Any], value))
    return None
