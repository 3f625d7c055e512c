# Installed by `zellij-subagents setup`, which overwrites it.
name: zellij-subagents
version: "1"
description: Shows Hermes's subagents in the Zellij sidebar
