"""`callback_manager=` becomes `callbacks=`: from 1.x, models and tools no longer read it."""

from __future__ import annotations

from ..file import File
from ..project import Project

OLD, NEW = "callback_manager", "callbacks"
SORTS = {"chat", "llm", "model", "tool"}


def apply(file: File, project: Project) -> None:
    for call in file.calls if project.reaches("1") and OLD in file.text.source else ():
        given = {keyword.arg: keyword for keyword in call.keywords}
        if OLD not in given:
            continue
        sorts = project.receivers.sorts(file.path, call, OLD)
        if sorts <= SORTS and NEW not in given:
            start = file.text.start(given[OLD])
            file.text.splice(start, start + len(OLD), NEW)
        elif sorts & SORTS:
            message = f"a model or a tool no longer reads {OLD}=: pass its handlers as {NEW}="
            file.note(given[OLD], "model-option", message)
