"""Installed by `zellij-subagents setup`, which overwrites it. Sorts hooks by conversation."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .bridge import Bridge, Order, Settle

Hook = dict[str, object]

# Agents that Hermes starts without `subagent_start`, by how their thread's name begins.
REVIEW = "bg-review"
UNANNOUNCED = {"bg-task": "Background task", REVIEW: "Background review"}
COUNTS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"]


@dataclass
class Conversation:
    bridge: Bridge
    # The sessions of its children that have not stopped.
    children: set[str] = field(default_factory=set)
    # Its open calls. An approval's hooks name a call and no session.
    calls: set[object] = field(default_factory=set)
    in_turn: bool = False


class Conversations:
    """One that Hermes has left goes on until its turn has ended and its children have stopped."""

    def __init__(self, obey: Callable[[str, Order, Settle], None]) -> None:
        self._obey = obey
        self._lock = threading.Lock()
        self._open: dict[str, Conversation] = {}
        self._current = ""
        # By task id. A review has the session id of the agent that it reviews.
        self._unannounced: set[str] = set()

    def take(self, hook: Hook) -> None:
        with self._lock:
            self._take(hook)
            for root, conversation in list(self._open.items()):
                if root != self._current and not conversation.children and not conversation.in_turn:
                    _close(root, self._open.pop(root))

    def is_unannounced(self, task: object) -> bool:
        return task in self._unannounced

    def close(self) -> None:
        for root, conversation in list(self._open.items()):
            _close(root, conversation)
            conversation.bridge.wait_until_sent()

    def _take(self, hook: Hook) -> None:
        name, task = hook["hook"], str(hook.pop("task_id", None))
        if name == "pre_llm_call":
            self._begin_turn(hook, task)
        if task in self._unannounced:
            hook["session_id"] = task
        session = hook.get("session_id") or hook.get("parent_session_id")
        call = hook.get("tool_call_id")
        caller = next((root for root, it in self._open.items() if call in it.calls), self._current)
        conversation = self._find(str(session or hook.get("child_session_id") or caller))
        if not conversation:
            return
        if self._open.get(str(session)) is conversation:
            ended = (
                name in ("on_session_end", "on_session_finalize") or hook.get("retryable") is False
            )
            conversation.in_turn = not ended and (conversation.in_turn or name == "pre_llm_call")
        if name == "on_session_finalize":
            self._current = "" if session == self._current else self._current
            return
        conversation.bridge.send(hook)
        if name == "pre_tool_call" and call:
            conversation.calls.add(call)
        elif name == "post_tool_call":
            conversation.calls.discard(call)
        elif name == "subagent_start":
            conversation.children.add(str(hook["child_session_id"]))
        elif name == "subagent_stop":
            conversation.children.discard(str(hook["child_session_id"]))
        elif name == "on_session_end" and task in self._unannounced:
            self._unannounced.discard(task)
            conversation.children.discard(task)

    def _find(self, session: str) -> Conversation | None:
        parents = (it for it in self._open.values() if session in it.children)
        return self._open.get(session) or next(parents, None)

    def _begin_turn(self, hook: Hook, task: str) -> None:
        session, thread = str(hook["session_id"]), threading.current_thread().name
        kind = next((kind for start, kind in UNANNOUNCED.items() if thread.startswith(start)), None)
        if kind:
            parent = self._find(session) or self._open.get(self._current) or self._enter(session)
            parent.children.add(task)
            self._unannounced.add(task)
            goal = hook["user_message"] if thread.startswith("bg-task") else None
            started = {"child_session_id": task, "child_name": kind, "child_goal": goal}
            parent.bridge.send({"hook": "subagent_start", **started})
        elif hook.pop("platform", None) != "subagent":
            self._enter(session)

    def _enter(self, session: str) -> Conversation:
        self._current = session
        if session not in self._open:
            self._open[session] = Conversation(Bridge(session, partial(self._obey, session)))
            opened: Hook = {"hook": "opened", "usage": _used_before(session), "cwd": _folder()}
            self._open[session].bridge.send(opened)
        return self._open[session]


def in_review() -> bool:
    return threading.current_thread().name.startswith(REVIEW)


def _close(root: str, conversation: Conversation) -> None:
    conversation.bridge.send({"hook": "closing", "session_id": root, "totals": totals_of(root)})
    conversation.bridge.close()


def _folder() -> str:
    return os.path.abspath(os.environ.get("TERMINAL_CWD") or ".")


def _stored(query: str, session: object) -> list[dict[str, object]]:
    database = Path(__file__).parents[2] / "state.db"
    try:
        connection = sqlite3.connect(f"{database.as_uri()}?mode=ro", timeout=0.1, uri=True)
        connection.row_factory = sqlite3.Row
        with contextlib.closing(connection):
            return [dict(row) for row in connection.execute(query, [session])]
    except (sqlite3.Error, ValueError):
        return []


def _used_before(session: str) -> dict[str, object] | None:
    """The tokens of a resumed session's earlier runs, which only Hermes's database has."""
    rows = _stored(f"SELECT {', '.join(COUNTS)} FROM sessions WHERE id = ?", session)
    return next((row for row in rows if any(row.values())), None)


def title_of(session: object) -> object:
    rows = _stored("SELECT title FROM sessions WHERE id = ?", session)
    return rows[0]["title"] if rows else None


def totals_of(session: object) -> list[dict[str, object]]:
    columns = ", ".join(["model", "actual_cost_usd", "estimated_cost_usd", *COUNTS])
    return _stored(f"SELECT {columns} FROM session_model_usage WHERE session_id = ?", session)
