"""Installed by `zellij-subagents setup`, which overwrites it. Forwards hooks to the bridge."""

import atexit
import contextlib
import json
import queue
import subprocess
import threading
import uuid
from collections.abc import Callable
from typing import Protocol

BRIDGE = "@BRIDGE@"
# The bridge keeps no more of a text than this.
LONGEST_TEXT = 32 * 1024 + 1
# The fields sent for each hook. The rest hold whole conversations.
HOOKS = {
    "pre_llm_call": "session_id user_message model",
    "post_llm_call": "session_id assistant_response",
    "on_session_end": "session_id completed",
    "post_api_request": "session_id usage",
    "api_request_error": "session_id error retryable",
    "pre_tool_call": "session_id tool_call_id tool_name args",
    "post_tool_call": "session_id tool_call_id status result",
    "pre_approval_request": "tool_call_id command surface",
    "post_approval_response": "tool_call_id",
    "subagent_start": "parent_session_id child_session_id child_goal",
    "subagent_stop": "child_session_id child_status",
}


class Context(Protocol):
    """The part of Hermes's plugin context that is used here."""

    def register_hook(self, name: str, callback: Callable[..., None]) -> None: ...


class Bridge:
    """Writes from a thread of its own, so that Hermes never waits. What cannot be sent is lost."""

    def __init__(self) -> None:
        self._root = str(uuid.uuid4())
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=1000)
        self._process: subprocess.Popen[bytes] | None = None
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()
        atexit.register(self._close)

    def send(self, payload: dict[str, object]) -> None:
        with contextlib.suppress(queue.Full, TypeError, ValueError, RuntimeError):
            line = json.dumps({"root": self._root, **payload}, default=str)
            self._lines.put_nowait(line.encode() + b"\n")

    def _close(self) -> None:
        with contextlib.suppress(queue.Full):
            if self._process:
                self.send({"closing": True})
            self._lines.put_nowait(b"")
            self._writer.join(timeout=0.2)

    def _write_all(self) -> None:
        while line := self._lines.get():
            with contextlib.suppress(OSError):
                self._write(line)

    def _write(self, line: bytes) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [BRIDGE, "listen", "hermes"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        if stdin := self._process.stdin:
            stdin.write(line)
            stdin.flush()


def _cut(value: object) -> object:
    return value[:LONGEST_TEXT] if isinstance(value, str) else value


def _forwarder(bridge: Bridge, hook: str, fields: list[str]) -> Callable[..., None]:
    def forward(**told: object) -> None:
        bridge.send({"hook": hook, **{name: _cut(told.get(name)) for name in fields}})

    return forward


def register(context: Context) -> None:
    bridge = Bridge()
    for hook, fields in HOOKS.items():
        context.register_hook(hook, _forwarder(bridge, hook, fields.split()))
