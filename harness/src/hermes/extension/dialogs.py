"""Installed by `zellij-subagents setup`, which overwrites it. Dialogs that fire no hook."""

import threading
import time
from collections.abc import Callable

LOOK_EVERY_SECONDS = 0.3


def _open_dialog(screen: object) -> str | None:
    """These attributes are private, so a version without them has no dialogs to tell of."""
    if getattr(screen, "_sudo_state", None):
        return "Enter the sudo password"
    if isinstance(secret := getattr(screen, "_secret_state", None), dict):
        return f"Enter {secret.get('var_name')}"
    if isinstance(approval := getattr(screen, "_approval_state", None), dict):
        return f"Allow: {approval.get('command')}"
    return None


class Dialogs:
    """Only a tool call opens one, so it looks while a call runs and sleeps otherwise."""

    def __init__(self, screen: Callable[[], object], tell: Callable[[str | None], None]) -> None:
        self._screen, self._tell = screen, tell
        self._calls: set[tuple[object, object]] = set()
        self._called = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def notice(self, hook: str, session: object, call: object) -> None:
        if hook == "pre_tool_call":
            self._calls.add((session, call))
            self._called.set()
        elif hook == "post_tool_call":
            self._calls.discard((session, call))
        elif hook == "on_session_end":
            self._calls -= {it for it in self._calls.copy() if it[0] == session}

    def _watch(self) -> None:
        told = None
        while self._called.wait():
            self._called.clear()
            while self._calls or told:
                time.sleep(LOOK_EVERY_SECONDS)
                if (dialog := _open_dialog(self._screen())) != told:
                    told = dialog
                    self._tell(dialog)
