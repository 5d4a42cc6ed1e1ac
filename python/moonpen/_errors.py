"""The exceptions, one for each stable error code."""

from __future__ import annotations

import json
from typing import Any, ClassVar, Literal

from moonpen._native import Handle


class Report(dict[str, Any]):
    """A result that is plain data for `json.dumps`, and text for a prompt under `str`."""

    def __init__(self, document: str = "{}", text: str = "") -> None:
        super().__init__(json.loads(document))
        self._text = text

    def __str__(self) -> str:
        return self._text


class Error(Exception):
    """Why a call failed, or something could not be compiled, opened or granted.

    Its texts may come from a script. `str` escapes their control characters, and `repair` is also redacted.
    """

    code: ClassVar[str]
    """The stable name of the kind of error, such as `BUDGET_EXCEEDED`."""
    message: str = ""
    budget: str | None = None
    """The budget that ran out, such as `fuel`."""
    file: str | None = None
    line: int | None = None
    help: str | None = None
    """What would likely put it right."""
    traceback: tuple[str, ...] = ()
    """The script's calls that were in progress, innermost first."""
    value: Any = None
    """What the script raised, if that is no string. A table is a `Handle`."""
    repair: Report = Report()
    """What the model that wrote the script needs in order to put it right."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A handle means nothing in another process.
        state = {name: value for name, value in vars(self).items() if not isinstance(value, Handle)}
        return type(self), self.args, state


class LuaSyntaxError(Error):
    """The source is not Lua 5.4."""

    code = "SYNTAX_ERROR"


class LuaRuntimeError(Error):
    """The script raised an error, or returned something that Python cannot hold."""

    code = "RUNTIME_ERROR"


class InvalidArgument(Error, ValueError):
    """Something that the host or a script passed cannot be used."""

    code = "INVALID_ARGUMENT"


class HostError(Error):
    """A tool failed. Its exception is the `__cause__`."""

    code = "HOST_ERROR"


class LeaseConflict(Error):
    """Another holder has the resource that a tool needs."""

    code = "LEASE_CONFLICT"


class BudgetExceeded(Error):
    """The call used up the limit that `budget` names."""

    code = "BUDGET_EXCEEDED"


class CapabilityDenied(Error):
    """The script asked for something that it was not granted."""

    code = "CAPABILITY_DENIED"


class AccessDenied(Error):
    """A rule refused the script a value, or a write."""

    code = "ACCESS_DENIED"


class Terminated(Error):
    """The host or a rule ended the sandbox."""

    code = "TERMINATED"


class Cancelled(Error):
    """The host cancelled the call."""

    code = "CANCELLED"


class UntrustedPack(Error):
    """A pack is not whole, or not signed by a trusted key."""

    code = "UNTRUSTED_PACK"


class InvalidManifest(Error):
    """A manifest cannot be read or cannot be met."""

    code = "INVALID_MANIFEST"


class CleanupFailed(Error):
    """Something that a script held could not be released."""

    code = "CLEANUP_FAILED"


class InternalError(Error):
    """Moonpen has a bug. The sandbox has ended for good."""

    code = "INTERNAL"


BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


class ToolError(Exception):
    """Raise it in a tool to tell the script why. Of any other exception the script learns nothing."""

    def __init__(
        self,
        message: str,
        code: Literal["HOST_ERROR", "INVALID_ARGUMENT", "ACCESS_DENIED", "CAPABILITY_DENIED"] = "HOST_ERROR",
    ) -> None:
        if code not in {"HOST_ERROR", "INVALID_ARGUMENT", "ACCESS_DENIED", "CAPABILITY_DENIED"}:
            raise ValueError(f"a tool cannot raise the code {code!r}")
        super().__init__(message)
        self.message = message
        self.code = code
