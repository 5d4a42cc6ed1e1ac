"""Runs untrusted Lua 5.4 under hard budgets, with Python functions as its tools.

>>> import moonpen
>>> moonpen.Sandbox(tools={"double": lambda n: 2 * n}).run("return double(21)")
42
"""

import os

from moonpen import _native
from moonpen._errors import (
    AccessDenied,
    BudgetExceeded,
    Cancelled,
    CapabilityDenied,
    CleanupFailed,
    Error,
    HostError,
    InternalError,
    InvalidArgument,
    InvalidManifest,
    LeaseConflict,
    LuaRuntimeError,
    LuaSyntaxError,
    Report,
    Terminated,
    ToolError,
    UntrustedPack,
)
from moonpen._limits import Limits, Usage
from moonpen._marks import Capability, Exposed, expose, tool
from moonpen._native import (
    Bundle,
    Function,
    Handle,
    Program,
    Sandbox,
    SharedTable,
    Template,
    Tools,
    check,
    generate_key,
)
from moonpen._rules import Match, Rule

__version__ = _native.VERSION

__all__ = [
    "AccessDenied",
    "BudgetExceeded",
    "Bundle",
    "Cancelled",
    "Capability",
    "CapabilityDenied",
    "CleanupFailed",
    "Error",
    "Exposed",
    "Function",
    "Handle",
    "HostError",
    "InternalError",
    "InvalidArgument",
    "InvalidManifest",
    "LeaseConflict",
    "Limits",
    "LuaRuntimeError",
    "LuaSyntaxError",
    "Match",
    "Program",
    "Report",
    "Rule",
    "Sandbox",
    "SharedTable",
    "Template",
    "Terminated",
    "ToolError",
    "Tools",
    "UntrustedPack",
    "Usage",
    "check",
    "expose",
    "generate_key",
    "tool",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    if globals()[_name].__module__.startswith("moonpen._"):
        globals()[_name].__module__ = __name__

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _native.reseed(int.from_bytes(os.urandom(8), "little")))
