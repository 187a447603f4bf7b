"""Make sure that a step's result is saved before the next step starts."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING

from ....chains._compat import graph_saves_before_each_step

if TYPE_CHECKING:
    from .nodes import Moment
    from .piece import Piece

LONGEST_SAVE = 10  # seconds


async def until_saved(now: Moment, root: Piece) -> None:
    """Older LangGraphs save in the background, so a crash here could lose the step before."""
    options = now.config["configurable"]
    is_wanted = now.saver and options.get("__pregel_checkpoint_during", True)
    if not is_wanted or graph_saves_before_each_step():
        return
    namespace = options["checkpoint_ns"].rpartition("|")[0]
    wanted = {"checkpoint_ns": namespace, "checkpoint_id": options["checkpoint_map"][namespace]}
    config = {"configurable": {"thread_id": options["thread_id"], **wanted}}
    give_up, run = time.monotonic() + LONGEST_SAVE, now.run(root)
    while wanted["checkpoint_id"] not in now.call.saved and time.monotonic() < give_up:
        if await run.call(now.saver, "get_tuple", config):
            now.call.saved.add(wanted["checkpoint_id"])
        elif now.is_async:
            await asyncio.sleep(0.002)
        else:
            time.sleep(0.002)
