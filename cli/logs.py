"""`chainkeep logs`: read logs."""

import argparse
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator

from ..callbacks.reader.lines import LogError, LogFile
from ..callbacks.reader.outline import named, went_wrong
from ..callbacks.reader.runs import Run, has_id, newest, short_id, traces
from .errors import UsageError
from .run import DEFAULT_LOG


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    parsers = {}
    for name, action, summary in [
        ("show", _show, "print each run as a tree, with its prompts and replies"),
        ("stats", _stats, "sum up each step and each router"),
        ("diff", _diff, "find the first place where two runs differ; exit 1 if they do"),
        ("html", _html, "write one self-contained page with a timeline and search"),
    ]:
        parsers[name] = sub = actions.add_parser(name, help=summary, description=summary)
        sub.set_defaults(action=action)
        sub.add_argument(
            "file", nargs="?", default=DEFAULT_LOG, metavar="FILE", help="default: %(default)s"
        )
    show, stats, diff, html = parsers.values()
    for sub in (show, html):
        sub.add_argument("--trace", metavar="ID", help="only the trace whose id starts or ends so")
        sub.add_argument("--errors", action="store_true", help="only runs where a step failed")
        sub.add_argument("--last", type=_count, metavar="N", help="only the last N runs")
    for sub in (show, stats, html):
        sub.add_argument("--all", action="store_true", help="keep LCEL's plumbing in view")
    show.add_argument("--name", help="only steps whose name or model contains this")
    show.add_argument("--full", action="store_true", help="print every value, and all of it")
    stats.add_argument("--format", choices=["text", "json"], default="text")
    stats.add_argument(
        "--json", dest="format", action="store_const", const="json", help="as --format json"
    )
    diff.add_argument(
        "other", nargs="?", metavar="OTHER", help="a second log; without it, FILE's last two runs"
    )
    diff.add_argument("--trace", nargs=2, metavar="ID", help="compare these two traces")
    html.add_argument("-o", "--output", metavar="PAGE", help="default: FILE, ending in .html")


def run(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if args.file == DEFAULT_LOG and not os.path.exists(DEFAULT_LOG):
        raise UsageError(f"there is no {DEFAULT_LOG} here: write one with `chainkeep run SCRIPT`")
    log = LogFile(args.file)
    try:
        code: int = args.action(log, args)
    except LogError as error:
        raise UsageError(str(error)) from None
    _remark(log)
    return code


def _show(log: LogFile, args: argparse.Namespace) -> int:
    from .tree import TreePrinter

    printer, shown = TreePrinter(full=args.full, fold=not args.all), False
    roots = (root for root in _chosen(log, args) if any(named(root, args.name or "")))
    for root in _last(roots, args):
        printer.print(root, list(named(root, args.name or "")))
        shown = True
    if log.events and not shown:
        print("No run matches.")
    return 0


def _stats(log: LogFile, args: argparse.Namespace) -> int:
    from ..callbacks.reader.stats import summarize
    from .log_reports import print_stats

    summary = summarize(log)
    if args.format == "json":
        print(json.dumps(summary, indent=2))
    else:
        print_stats(summary, fold=not args.all)
    return 0


def _diff(log: LogFile, args: argparse.Namespace) -> int:
    from ..callbacks.reader.diff import first_difference
    from .log_reports import print_difference

    other = LogFile(args.other or args.file)
    if args.trace:
        left, right = [_only(log, args.trace[0])], [_only(other, args.trace[1])]
    elif args.other:
        left, right = list(traces(log)), list(traces(other))
    else:
        left, right = _last_two(log)
    if args.other:
        _remark(other)
    if not (left and right):
        raise LogError(f"{(other if left else log).path} holds no run to compare")
    labels = [
        f"{source.path}, " + (f"{len(runs):,} runs" if runs[1:] else f"trace {short_id(runs[0])}")
        for source, runs in [(log, left), (other, right)]
    ]
    difference = first_difference(left, right)
    print_difference(difference, *labels)
    return 1 if difference else 0


def _html(log: LogFile, args: argparse.Namespace) -> int:
    from ..callbacks.reader.page import render_page

    page = render_page(os.path.basename(log.path), _last(_chosen(log, args), args), not args.all)
    path = args.output or f"{os.path.splitext(log.path)[0]}.html"
    if os.path.exists(path) and os.path.samefile(path, log.path):
        raise UsageError(f"the page would replace the log {path}: name another with -o")
    try:
        # It holds the same prompts as the log, so it is as private.
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(page.encode())
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    print(f"Wrote {path}", file=sys.stderr)
    return 0


def _chosen(log: LogFile, args: argparse.Namespace) -> Iterator[Run]:
    roots = _with_id(log, args.trace) if args.trace else traces(log)
    return filter(went_wrong, roots) if args.errors else roots


def _last(roots: Iterable[Run], args: argparse.Namespace) -> Iterable[Run]:
    return newest(roots, args.last) if args.last else roots


def _with_id(log: LogFile, wanted: str) -> Iterator[Run]:
    found = False
    for root in traces(log):
        if has_id(root, wanted):
            found = True
            yield root
    if not found:
        raise LogError(f"no trace id in {log.path} starts or ends with {wanted!r}")


def _only(log: LogFile, wanted: str) -> Run:
    root, *others = _with_id(log, wanted)
    if others:
        raise LogError(f"{wanted!r} fits {len(others) + 1} traces in {log.path}: give more of it")
    return root


def _last_two(log: LogFile) -> tuple[list[Run], list[Run]]:
    """The last run, and before it the previous run of the same chain if there is one."""
    by_name: dict[str, list[Run]] = {}
    for root in traces(log):
        by_name[root.name] = newest([*by_name.get(root.name, ()), root], 2)
    last_two = newest((root for roots in by_name.values() for root in roots), 2)
    if len(last_two) < 2:
        raise LogError(f"{log.path} holds fewer than two runs: name a second log")
    namesakes = by_name[last_two[1].name]
    before, last = namesakes if len(namesakes) == 2 else last_two
    if before.name != last.name:  # it may be the same chain, rewritten
        remark = "the last chain ran only once, so it is compared with another that ran before it"
        print(f"chainkeep logs: {remark}", file=sys.stderr)
    return [before], [last]


def _remark(log: LogFile) -> None:
    if remark := log.remark():
        print(f"chainkeep logs: {remark}", file=sys.stderr)


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < sys.maxsize:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)
