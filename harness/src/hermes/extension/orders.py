"""Installed by `zellij-subagents setup`, which overwrites it. Carries out a person's orders."""

import importlib
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from .bridge import Order, Settle

GOAL_LENGTH = 80


@dataclass
class Message:
    text: str
    # None for a notice of a child's cancel, which no order waits for.
    settle: Settle | None = None


@dataclass
class Agent:
    # What `interrupt_subagent` calls a child.
    subagent: object = None
    goal: str = ""
    at_work: bool = False
    # Messages that wait for its next step, and those that its next request should carry.
    waiting: list[Message] = field(default_factory=list)
    handed: list[Message] = field(default_factory=list)
    # A cancel that came while it was still queued.
    cancel: tuple[Order, Settle] | None = None
    # Its parent's session, and what that is told if the child does end as interrupted.
    notice: tuple[str, str] | None = None


def _marked(text: str) -> str:
    """Hermes tells its models to trust a message in a tool's result only inside this marker."""
    return str(importlib.import_module("agent.prompt_builder").format_steer_marker(text))


def _interrupt(subagent: object) -> bool:
    return bool(importlib.import_module("tools.delegate_tool").interrupt_subagent(subagent))


class Orders:
    """Messages go with an agent's next prompt or tool result. Agents go by their sessions."""

    def __init__(self, start_turn: Callable[[str, str], bool]) -> None:
        self._start_turn = start_turn
        self._lock = threading.RLock()
        self._agents: dict[str, Agent] = {}

    def obey(self, root: str, order: Order, settle: Settle) -> None:
        with self._lock:
            agent = self._agents.get(str(order["agent"] or root))
            if not agent:
                settle("Expired")
            elif order["order"] == "cancel" and agent.subagent:
                self._cancel(agent, {**order, "parent": order.get("parent") or root}, settle)
            elif order["order"] != "steer":
                settle({"Refused": "Hermes takes no such order."})
            elif agent.at_work or agent.subagent:
                agent.waiting.append(Message(str(order["text"]), settle))
            elif self._start_turn(root, f"A message from the user: {order['text']}"):
                agent.handed.append(Message(str(order["text"]), settle))
            else:
                settle({"Refused": "It is idle, and not the conversation on Hermes's screen."})

    def follow(self, name: str, told: dict[str, object]) -> None:
        """Takes a hook's name and arguments."""
        session = str(told.get("child_session_id") or told.get("session_id"))
        with self._lock:
            if name == "subagent_start":
                goal = str(told.get("child_goal"))[:GOAL_LENGTH]
                self._agents[session] = Agent(told.get("child_subagent_id"), goal)
            elif name == "pre_llm_call":
                self._begin(self._agents.setdefault(session, Agent()))
            elif not (agent := self._agents.get(session)):
                return
            elif name == "pre_api_request":
                agent.at_work = True
                _confirm(agent, told.get("request_messages"))
            elif name == "on_session_end" or _gave_up(told):
                _rest(agent)
            elif name in ("on_session_finalize", "subagent_stop"):
                _rest(self._agents.pop(session))
                if told.get("child_status") == "interrupted" and agent.notice:
                    parent, notice = agent.notice
                    self._agents.get(parent, Agent()).waiting.append(Message(notice))

    def take_messages(self, session: object) -> str:
        """The caller adds them to what the agent reads next."""
        with self._lock:
            agent = self._agents.get(str(session), Agent())
            text = "".join(_marked(message.text) for message in agent.waiting)
            agent.handed, agent.waiting = agent.handed + agent.waiting, []
            return text

    def _begin(self, agent: Agent) -> None:
        agent.at_work = True
        if cancel := agent.cancel:
            agent.cancel = None
            self._cancel(agent, *cancel)

    def _cancel(self, agent: Agent, order: Order, settle: Settle) -> None:
        if not _interrupt(agent.subagent):
            agent.cancel = (order, settle)
            return
        if notice := order.get("notice"):
            agent.notice = (str(order["parent"]), f"{notice} Its goal began: {agent.goal}")
        settle("Delivered")


def _confirm(agent: Agent, request: object) -> None:
    """Hermes may have cut the result that had a message, or used another plugin's."""
    sent = json.dumps(request, default=str) if agent.handed else ""
    for message in agent.handed:
        if json.dumps(message.text.strip())[1:-1] not in sent:
            agent.waiting.append(message)
        elif message.settle:
            message.settle("Delivered")
    agent.handed = []


def _rest(agent: Agent) -> None:
    """Orders were meant for the run that has ended. A notice waits for the next."""
    unread = agent.handed + agent.waiting
    for settle in [*(message.settle for message in unread), agent.cancel and agent.cancel[1]]:
        if settle:
            settle("Expired")
    agent.waiting = [message for message in unread if not message.settle]
    agent.at_work, agent.handed, agent.cancel = False, [], None


def _gave_up(hook: dict[str, object]) -> bool:
    """No other hook tells of a turn that an error ended."""
    before, most = hook.get("retry_count"), hook.get("max_retries")
    is_last = isinstance(before, int) and isinstance(most, int) and before + 1 >= most
    return hook.get("retryable") is False or is_last
