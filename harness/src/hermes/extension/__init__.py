"""Installed by `zellij-subagents setup`, which overwrites it. Connects Hermes to the bridge."""

import atexit
import contextlib
from collections.abc import Callable
from typing import Protocol

from . import edits
from .conversations import Conversations, Hook, in_review, title_of, totals_of
from .dialogs import Dialogs
from .orders import Orders

# The bridge keeps no more of a text than this.
LONGEST_TEXT = 32 * 1024 + 1
# The fields sent for each hook. The rest hold whole conversations.
HOOKS = {
    "pre_llm_call": "session_id task_id user_message model platform",
    "post_llm_call": "session_id task_id assistant_response",
    "on_session_end": "session_id task_id completed interrupted",
    "on_session_finalize": "session_id",
    "pre_api_request": "session_id task_id",
    "post_api_request": "session_id task_id model usage",
    "api_request_error": "session_id task_id error retryable retry_count max_retries",
    "pre_tool_call": "session_id task_id tool_call_id tool_name args",
    "post_tool_call": "session_id task_id tool_call_id tool_name status result",
    "pre_approval_request": "tool_call_id command surface",
    "post_approval_response": "tool_call_id",
    "subagent_start": "parent_session_id child_session_id child_goal",
    "subagent_stop": "child_session_id child_status",
}
# Hermes tells its model to obey nothing in the results of the tools whose names begin so.
UNTRUSTED = ("web_", "browser_", "mcp_")


class Context(Protocol):
    """The part of Hermes's plugin context that is used here."""

    def register_hook(self, name: str, callback: Callable[..., object]) -> None: ...

    def register_middleware(self, kind: str, callback: Callable[..., object]) -> None: ...

    def inject_message(self, content: str) -> bool: ...


def _cut(value: object) -> object:
    return value[:LONGEST_TEXT] if isinstance(value, str) else value


def _payload(hook: str, told: dict[str, object]) -> Hook:
    payload = {name: _cut(told.get(name)) for name in HOOKS[hook].split()}
    if hook == "post_tool_call" and told.get("tool_name") in edits.WRITERS:
        payload["args"] = told.get("args")
    # `post_llm_call` has only the last reply, which is the one without calls.
    if told.get("assistant_tool_call_count"):
        payload["text"] = _cut(getattr(told.get("assistant_message"), "content", None))
    return {"hook": hook, **payload}


def register(context: Context) -> None:
    def screen() -> object:
        return getattr(getattr(context, "_manager", None), "_cli_ref", None)

    def start_turn(session: str, text: str) -> bool:
        """No hook tells of `/resume`, after which the screen has another conversation."""
        return getattr(screen(), "session_id", None) == session and context.inject_message(text)

    orders = Orders(start_turn)
    conversations = Conversations(orders.obey)
    atexit.register(conversations.close)
    dialogs = Dialogs(
        screen, lambda text: conversations.take({"hook": "dialog", "text": _cut(text)})
    )

    def messages(told: dict[str, object]) -> str:
        is_aside = conversations.is_unannounced(told.get("task_id"))
        return "" if is_aside else orders.take_messages(told.get("session_id"))

    def untold(hook: str, told: dict[str, object]) -> Hook:
        """No hook gives a session's title, its cost or the size of its context."""
        # Hermes stores nothing of a review, and what is under its session id is its parent's.
        if hook == "on_session_end" and not in_review():
            return {"totals": totals_of(told.get("session_id"))}
        agent = getattr(screen(), "agent", None)
        if hook != "pre_llm_call" or getattr(agent, "session_id", None) != told.get("session_id"):
            return {}
        limit = getattr(getattr(agent, "context_compressor", None), "context_length", None)
        return {"context_limit": limit, "title": title_of(told.get("session_id"))}

    def forwarder(hook: str) -> Callable[..., object]:
        def forward(**told: object) -> object:
            with contextlib.suppress(Exception):
                if hook == "pre_tool_call":
                    edits.announce(told)
                dialogs.notice(hook, told.get("session_id"), told.get("tool_call_id"))
                was_aside = conversations.is_unannounced(told.get("task_id"))
                conversations.take(_payload(hook, told) | untold(hook, told))
                if not was_aside and not conversations.is_unannounced(told.get("task_id")):
                    orders.follow(hook, told)
                if hook == "pre_llm_call" and (text := messages(told)):
                    return {"context": text.strip()}
            return None

        return forward

    def add_to_result(tool_name: str, result: object, **told: object) -> str | None:
        if not isinstance(result, str) or tool_name.startswith(UNTRUSTED):
            return None
        return result + text if (text := messages(told)) else None

    def add_to_delegation(
        next_call: Callable[[], object], tool_name: str, **told: object
    ) -> object:
        """Its result, in which a child hears of its own children, passes no hook."""
        result = next_call()
        is_delegation = tool_name == "delegate_task"
        return (is_delegation and add_to_result(tool_name, result, **told)) or result

    context.register_hook("transform_tool_result", add_to_result)
    context.register_middleware("tool_execution", add_to_delegation)
    for hook in HOOKS:
        context.register_hook(hook, forwarder(hook))
