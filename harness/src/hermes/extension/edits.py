"""Installed by `zellij-subagents setup`, which overwrites it. Tells the bridge of a call just
before the call may write files."""

import contextlib
import importlib
import json
import subprocess

from .bridge import BRIDGE

WRITERS = ("write_file", "patch")
# These common tools write nothing, and so are spared a process.
READERS = ("read_file", "search_files", "web_search", "web_extract", "todo")
PATIENCE_SECONDS = 2


def announce(told: dict[str, object]) -> None:
    if told.get("tool_name") in READERS:
        return
    with contextlib.suppress(Exception):
        # No hook says where an agent's relative paths start, or whether they are this machine's.
        files, task = importlib.import_module("tools.file_tools"), told.get("task_id") or "default"
        if files._terminal_env_type_for_task(task) != "local":
            return
        call = {
            "cwd": str(files._resolve_base_dir(task)),
            "call": told.get("tool_call_id"),
            "tool": told.get("tool_name"),
            "input": told.get("args"),
        }
        subprocess.run(
            [BRIDGE, "hook", "hermes"],
            input=json.dumps(call, ensure_ascii=False).encode(errors="replace"),
            capture_output=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
