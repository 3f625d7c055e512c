"""Installed by `zellij-subagents setup`, which overwrites it. The pipes to and from the bridge."""

import contextlib
import json
import queue
import subprocess
import threading
from collections.abc import Callable
from functools import partial
from typing import IO

BRIDGE = "@BRIDGE@"

Order = dict[str, object]
# "Delivered", "Expired", or {"Refused": why}.
Receipt = str | dict[str, str]
Settle = Callable[[Receipt], None]


class Bridge:
    """Reports one conversation, from a thread of its own so that Hermes never waits.

    What cannot be sent is lost. Orders come from the bridge's output alone, which nothing that an
    agent writes can reach.
    """

    def __init__(self, root: str, obey: Callable[[Order, Settle], None]) -> None:
        self._root, self._obey = root, obey
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=1000)
        self._process: subprocess.Popen[bytes] | None = None
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def send(self, payload: dict[str, object]) -> None:
        with contextlib.suppress(queue.Full, TypeError, ValueError, RuntimeError):
            fields = {"root": self._root, **payload}
            line = json.dumps(fields, default=str, ensure_ascii=False)
            # Half of a character becomes a question mark, and costs no more than that.
            self._lines.put_nowait(line.encode(errors="replace") + b"\n")

    def close(self) -> None:
        self.send({"closing": True})
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(b"")

    def wait_until_sent(self) -> None:
        self._writer.join(timeout=0.2)

    def _write_all(self) -> None:
        while line := self._lines.get():
            with contextlib.suppress(OSError):
                self._write(line)
        if self._process:
            with contextlib.suppress(OSError):
                if stdin := self._process.stdin:
                    stdin.close()

    def _write(self, line: bytes) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [BRIDGE, "listen", "hermes"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Ctrl-C in the terminal is meant for Hermes.
                process_group=0,
            )
            orders = self._process.stdout
            threading.Thread(target=self._take_orders, args=[orders], daemon=True).start()
        if stdin := self._process.stdin:
            stdin.write(line)
            stdin.flush()

    def _take_orders(self, lines: IO[bytes]) -> None:
        with lines, contextlib.suppress(OSError, ValueError):
            for order in map(json.loads, lines):
                settle = partial(self._settle, order.get("ticket"))
                try:
                    self._obey(order, settle)
                except Exception as error:  # noqa: BLE001 - any fault of Hermes's is a refusal
                    settle({"Refused": f"Hermes did not take it: {error}"})

    def _settle(self, ticket: object, receipt: Receipt) -> None:
        self.send({"ticket": ticket, "receipt": receipt})
