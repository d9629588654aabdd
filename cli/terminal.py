"""All that the commands print. Every string goes out as plain text, never as markup or escape codes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from ..kernels.findings import AuditResult, DataSummary
from ..tasks.tracking.progress import Progress

_MOST_SHOWN = 10
_MOST_PLAIN_COLUMNS = 30
_SECONDS_BETWEEN_LINES = 20


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console


def plain(text: str, style: str = "") -> Text:
    """Control characters, and those that the terminal cannot encode, are spelt out."""
    encoding = Console().encoding
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    if not encoding.startswith("utf"):
        shown = shown.replace("×", "x").encode(encoding, "backslashreplace").decode(encoding)
    return Text(shown, style)


def say(text: str = "", style: str = "") -> None:
    _console().print(plain(text, style), soft_wrap=True)


def complain(message: str) -> None:
    _console(stderr=True).print(
        Text("Error: ", "bold red").append(plain(message, "not bold default")), soft_wrap=True
    )


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in header:
        table.add_column(plain(title), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console = _console()
    if console.is_terminal:
        console.print(table)
    else:
        with console.capture() as capture:
            console.print(table)
        print("\n".join(line.rstrip() for line in capture.get().splitlines()))
    say()


def show_roles(summary: DataSummary) -> None:
    """In a wide table, the numbers with nothing to remark on are counted."""
    from ..report.summary import table_facts

    rows = [[role.name, role.role, role.reason] for role in summary.roles]
    remarked = [row for row in rows if row[1:] != ["number", ""]]
    if (others := len(rows) - len(remarked)) > _MOST_PLAIN_COLUMNS:
        rows = [*remarked, [f"{others} others", "number", ""]]
    show_table(["Column", "Role", ""], rows)
    say(f"{', '.join(table_facts(summary))}.")
    for note in summary.notes:
        say(note)
    say()


def time_left(elapsed: float, overall: float) -> str:
    if overall < 0.02 or overall >= 1:
        return ""
    seconds = elapsed * (1 - overall) / overall
    return (
        f"about {round(seconds / 60)} min left"
        if seconds > 90
        else f"about {5 * int(seconds // 5 + 1)} s left"
    )


@contextmanager
def progress() -> Iterator[Callable[[Progress], None]]:
    """A listener that draws a bar on a terminal, and elsewhere writes a line now and then, to stderr."""
    console = _console(stderr=True)
    columns = [
        SpinnerColumn("line"),
        BarColumn(20),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
    ]
    bar = Bar(*columns, console=console, transient=True)
    task = bar.add_task("starting", total=1)
    started, steps, last_line = None, set(), 0.0

    def listen(event: Progress) -> None:
        nonlocal started, last_line
        now = time.monotonic()
        # Starting the servers says nothing about the pace of the stages.
        started = now if started is None or event.overall == 0 == event.done else started
        count = f" {event.done}/{event.total}" if event.total > 1 else ""
        left = time_left(now - started, event.overall)
        text = plain(f"{event.stage}: {event.label}{count}" + (f", {left}" if left else "")).plain
        if console.is_interactive:
            bar.update(task, completed=event.overall, description=text)
        elif (event.stage, event.label) not in steps or now - last_line > _SECONDS_BETWEEN_LINES:
            steps.add((event.stage, event.label))
            last_line = now
            console.print(f"{event.overall:4.0%} {text}", soft_wrap=True)

    if console.is_interactive:
        with bar:
            yield listen
    else:
        yield listen


def show_verdicts(result: AuditResult) -> None:
    """The facts, the models' scores and the stages that did not apply."""
    from ..report import summary

    for stage in result.stages:
        if stage.failure:
            complain(stage.failure)
    for told in (stage for stage in result.stages if stage.stage in ("change", "modifiers")):
        say(" ".join(told.notes))
        say()
    if leaks := [[", ".join(own.features), own.reason] for own in result.findings if own.kind == "leakage"]:
        show_table(["Gives away the target", ""], leaks)
    say(summary.answer(result), "bold")
    if reach := summary.reach(result):
        say(reach)
    say()
    for standing, facts in summary.by_standing(result).items():
        rows = [[fact.name, summary.words(fact, result)] for fact in facts[:_MOST_SHOWN]]
        if more := len(facts[_MOST_SHOWN:]):
            rows.append([f"{more} more", "See the report."])
        show_table([summary.HEADINGS[standing], ""], rows)
    if not (scores := summary.scores(result)).empty:
        show_table([*scores], scores.to_numpy().tolist())
    if skipped := [[stage.stage, stage.skipped] for stage in result.stages if stage.skipped]:
        show_table(["Skipped", "Why"], skipped)
    if aside := result.run.get("set_aside"):
        say(f"The folder's earlier files were moved to {aside}")
