"""Installed by `zellij-subagents setup`, which overwrites it. Sends lines to the bridge."""

import contextlib
import json
import queue
import subprocess
import threading

BRIDGE = "@BRIDGE@"


class Bridge:
    """Reports one conversation, from a thread of its own so that Hermes never waits.

    What cannot be sent is lost.
    """

    def __init__(self, root: str) -> None:
        self._root = root
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=1000)
        self._process: subprocess.Popen[bytes] | None = None
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def send(self, payload: dict[str, object]) -> None:
        with contextlib.suppress(queue.Full, TypeError, ValueError, RuntimeError):
            line = json.dumps({"root": self._root, **payload}, default=str, ensure_ascii=False)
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
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # Ctrl-C in the terminal is meant for Hermes.
                process_group=0,
            )
        if stdin := self._process.stdin:
            stdin.write(line)
            stdin.flush()
