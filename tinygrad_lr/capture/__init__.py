"""From a learner's code to a graph. The watcher runs the code on real NumPy and writes a tape."""

from .entry import Entry, dependents, entries_in, sources_of
from .graph import graph_of
from .hooks.scopes import Listener, Stop
from .replay import Opaque, ReplayError, replay
from .source import Site, Source
from .tape import Assignment, Call, Loop, Scope, Tape
from .watcher import Watcher

__all__ = [
    "Assignment", "Call", "Entry", "Listener", "Loop", "Opaque", "ReplayError", "Scope", "Site", "Source",
    "Stop", "Tape", "Watcher", "dependents", "entries_in", "graph_of", "replay", "sources_of",
]  # fmt: skip
