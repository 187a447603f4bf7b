"""Give steps names that a person can tell apart.

A chain gets the same name on stock, on the wrappers and after `to_lcel`, so that logs from
before and after a move can be compared.
"""

from functools import lru_cache
from typing import Any, Optional

from .recorder import Run
from .steps import fields_of, is_chain, is_ours, users_chain
from .text import shorten

_DEFAULT_KEYS = ("text", "output", "response", "result", "output_text")


def step_name(run: Run, given: str, map_key: Optional[str], *, quote_prompt: bool) -> str:
    """`given` is LangChain's name for the step: its author's, or else that of its class."""
    chain, parent = run.runnable, run.parent
    if not is_chain(chain):
        return f"{given}({map_key})" if map_key else _lcel_name(run, given, quote_prompt)
    if kind := _kind_if_unnamed(chain, given):
        role = map_key or (parent.route if parent else None)
        mark = ", ".join(dict.fromkeys(filter(None, [_own_key(run), role])))
        mark = mark or _function(chain) or (_opening(_prompt(chain)) if quote_prompt else "")
    else:
        kind, mark = given, map_key or ""
    name = f"{kind}({mark})" if mark else kind
    return _numbered(name, chain, parent) if parent else name


def _lcel_name(run: Run, given: str, quote_prompt: bool) -> str:
    parent = run.parent
    if run.kind == "llm":
        return _numbered(given, None, parent) if parent and _is_row(parent) else given
    fields = fields_of(run.runnable)
    if "max_attempt_number" in fields:  # LangChain names it after the step that it repeats
        return f"{given}.with_retry"
    inside_chain = parent and is_chain(parent.runnable)
    if given == "RunnableSequence" and quote_prompt and not inside_chain:
        opening = _opening(fields.get("first"))
        return f"{given}({opening})" if opening else given
    return given


def _kind_if_unnamed(chain: Any, given: str) -> Optional[str]:
    if is_ours(chain):
        return chain.title if given == chain.run_name and not chain.name else None
    return given if given == type(chain).__name__ else None


def _numbered(name: str, chain: Any, parent: Run) -> str:
    """Each place in a row is a step of its own. Elsewhere, one chain may be run many times."""
    namesakes = parent.children_by_name.setdefault(name, {})
    identity = len(namesakes) if _is_row(parent) else id(users_chain(chain))
    number = namesakes.setdefault(identity, len(namesakes) + 1)
    return name if number == 1 else f"{name} #{number}"


def _is_row(run: Run) -> bool:
    """Whether it is a sequential chain or a RunnableSequence."""
    fields = fields_of(run.runnable)
    return "chains" in fields or "middle" in fields


def _own_key(run: Run) -> Optional[str]:
    writes = run.writes or []
    is_telling = len(writes) == 1 and writes[0] not in _DEFAULT_KEYS
    return writes[0] if is_telling and "chains" not in vars(run.runnable) else None


def _function(chain: Any) -> str:
    fields = vars(chain)
    function = fields.get("transform_cb") or fields_of(fields.get("runnable")).get("func")
    name = getattr(function, "__name__", "")
    return "" if name == "<lambda>" else name


def _prompt(chain: Any) -> Any:
    fields = vars(chain)
    return fields.get("prompt") or fields_of(fields.get("runnable")).get("first")


def _opening(prompt: Any) -> str:
    return _first_words(_template(prompt)[:200])


@lru_cache(maxsize=1024)
def _first_words(template: str) -> str:
    line = shorten(template, 33)
    if line.endswith("…"):  # whole words only: half of a key would no longer be recognised as one
        line = f"{line.rpartition(' ')[0] or line[:8]}…"
    return line and f'"{line}"'


def _template(prompt: Any) -> str:
    fields = fields_of(prompt)
    for message in fields.get("messages", ()):
        if template := _template(getattr(message, "prompt", None)):
            return template
    return str(fields.get("template") or fields.get("prefix") or fields.get("suffix") or "")
