"""Waits for a process to import PyTorch. Every Python that the job starts runs this, so it imports little."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .journal import Journal, failure_event


class ImportWatcher:
    """A finder that finds nothing itself, and calls an action once a module has been imported."""

    def __init__(self) -> None:
        self.actions: dict[str, Callable[[Any], None]] = {}
        self.finding: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.actions or name in self.finding:
            return None
        self.finding.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.finding.remove(name)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ in self.actions:
                self.actions.pop(module.__name__)(module)

        spec.loader.exec_module = execute_and_act
        return spec


watcher = ImportWatcher()


def when_imported(name: str, action: Callable[[Any], None]) -> None:
    if name in sys.modules:
        return action(sys.modules[name])
    if watcher not in sys.meta_path:
        sys.meta_path.insert(0, watcher)
    watcher.actions[name] = action


def start() -> None:
    settings = json.loads(os.environ.get("ACCELBENCH_RECORD", "{}"))

    def attach(_: ModuleType) -> None:
        journal = Journal(settings.pop("folder"))
        try:
            from .lifecycle import Settings
            from .patches import install
            from .recorder import Recorder

            install(Recorder(journal, Settings(**settings)))
        except Exception as error:
            journal.write(failure_event(error))

    if settings:
        when_imported("torch", attach)
