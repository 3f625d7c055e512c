"""Installed by `zellij-subagents setup`, which overwrites it. Forwards hooks to the bridge."""

import atexit
import contextlib
from collections.abc import Callable
from typing import Protocol

from .conversations import Conversations, Hook
from .dialogs import Dialogs

# The bridge keeps no more of a text than this.
LONGEST_TEXT = 32 * 1024 + 1
# The fields sent for each hook. The rest hold whole conversations.
HOOKS = {
    "pre_llm_call": "session_id task_id user_message model platform",
    "post_llm_call": "session_id task_id assistant_response",
    "on_session_end": "session_id task_id completed interrupted",
    "on_session_finalize": "session_id",
    "pre_api_request": "session_id task_id",
    "post_api_request": "session_id task_id usage",
    "api_request_error": "session_id task_id error retryable retry_count max_retries",
    "pre_tool_call": "session_id task_id tool_call_id tool_name args",
    "post_tool_call": "session_id task_id tool_call_id tool_name status result",
    "pre_approval_request": "tool_call_id command surface",
    "post_approval_response": "tool_call_id",
    "subagent_start": "parent_session_id child_session_id child_goal",
    "subagent_stop": "child_session_id child_status",
}


class Context(Protocol):
    """The part of Hermes's plugin context that is used here."""

    def register_hook(self, name: str, callback: Callable[..., None]) -> None: ...


def _cut(value: object) -> object:
    return value[:LONGEST_TEXT] if isinstance(value, str) else value


def _payload(hook: str, told: dict[str, object]) -> Hook:
    payload = {name: _cut(told.get(name)) for name in HOOKS[hook].split()}
    # `post_llm_call` has only the last reply, which is the one without calls.
    if told.get("assistant_tool_call_count"):
        payload["text"] = _cut(getattr(told.get("assistant_message"), "content", None))
    return {"hook": hook, **payload}


def register(context: Context) -> None:
    conversations = Conversations()
    atexit.register(conversations.close)
    dialogs = Dialogs(
        lambda: getattr(getattr(context, "_manager", None), "_cli_ref", None),
        lambda text: conversations.take({"hook": "dialog", "text": _cut(text)}),
    )

    def forwarder(hook: str) -> Callable[..., None]:
        def forward(**told: object) -> None:
            with contextlib.suppress(Exception):
                dialogs.notice(hook, told.get("session_id"), told.get("tool_call_id"))
                conversations.take(_payload(hook, told))

        return forward

    for hook in HOOKS:
        context.register_hook(hook, forwarder(hook))
