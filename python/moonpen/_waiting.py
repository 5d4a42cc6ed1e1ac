"""Running a call on asyncio's loop."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from contextvars import ContextVar
from typing import Any

from moonpen._native import AsyncCall

_POLL = 0.02
"""Seconds between two looks for `Sandbox.cancel`, while a tool is awaited."""

_GRACE = 1.0
"""Seconds that a cancelled tool gets to clean up. One that will not end must not hold up its caller."""

_visits: ContextVar[tuple[int, ...]] = ContextVar("moonpen_visits", default=())


def is_within(visit: int) -> bool:
    """Whether the present task is, or was started by, this call of an async tool."""
    return visit in _visits.get()


async def finish(call: AsyncCall) -> Any:
    """Runs a call a turn at a time. However this ends, the sandbox is fit for the next."""
    try:
        while True:
            state, detail = call.step()
            if state == "finished":
                return detail
            if state == "awaiting":
                await _attend(call, *detail)
            else:
                await asyncio.sleep(detail)
    finally:
        call.close()


async def _attend(call: AsyncCall, visit: int, awaitable: Awaitable[Any]) -> None:
    token = _visits.set((*_visits.get(), visit))
    try:
        task = asyncio.ensure_future(awaitable)
    finally:
        _visits.reset(token)
    try:
        while not task.done() and (left := call.time_left()) > 0:
            await asyncio.wait([task], timeout=min(left, _POLL))
        if task.done():
            call.answer(task.result)
    finally:
        if task.cancel():
            task.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.wait([task], timeout=_GRACE)
