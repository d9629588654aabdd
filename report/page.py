"""The whole page: the answer, each stage's section, and how the audit was done."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..kernels.findings import AuditResult, ColumnRole, StageResult
from . import figures, summary, tables, wording
from .blocks import MOST_FOLDED, Plot, Section, Table, doubted
from .sections import in_reading_order, section_of

# The first screen's room.
_LINES_FOR_HOLDING = 15
_LINES_FOR_DOUBTED = 8
# Chromium will not follow a link within the page inside MLflow's sandboxed frame, so a click also scrolls.
# The page is whole without this, and its content policy lets nothing else run.
_ON_CLICK = "document.getElementById(event.target.closest('a')?.hash.slice(1))?.scrollIntoView()"


@dataclass
class Part:
    """A stage's section, and the files of the figures that the page has drawn from it."""

    stage: StageResult
    section: Section
    files: dict[str, bytes] = field(default_factory=dict)

    def image(self, plot: Plot) -> str:
        name = f"{plot.name}.svg"
        self.files[name] = figures.to_svg(plot.figure)
        # As an image, a figure can run nothing, and its ids and styles cannot clash with another's.
        return f"data:image/svg+xml;base64,{b64encode(self.files[name]).decode()}"


def build(result: AuditResult) -> tuple[str, dict[str, dict[str, bytes]]]:
    """The page, and its figures by stage and file name."""
    ran = [stage for stage in result.stages if not (stage.skipped or stage.failure)]
    change = next((stage for stage in ran if stage.stage == "change"), None)
    with figures.house_style():
        told = in_reading_order([stage for stage in ran if stage.stage not in ("prepare", "change")])
        parts = [Part(stage, section_of(stage, result.data)) for stage in told]
        holding = [e for p in parts for e in summary.entries_of(p.stage.stage, p.stage.holding(), p.section)]
        doubts = [
            e for p in parts for e in summary.entries_of(p.stage.stage, doubted(p.stage.findings), p.section)
        ]
        return rendered(
            "page.html",
            parts,
            result=result,
            data=result.data,
            study=result.study,
            leaks=[finding for finding in result.findings if finding.kind == "leakage"],
            failures=[stage.failure for stage in result.stages if stage.failure],
            change=change,
            change_tables=[Table(frame, "", rows=8) for frame in change.tables.values()] if change else [],
            answer=summary.answer(holding, doubts, [f for stage in told for f in stage.findings]),
            holding=summary.grouped(holding, _LINES_FOR_HOLDING),
            doubted=summary.grouped(doubts, _LINES_FOR_DOUBTED),
            titles={part.stage.stage: part.section.title for part in parts},
            noted=[s for s in result.stages if s.skipped or s.failure or (s.notes and s is not change)],
            roles=_by_role(result.data.roles),
        )


def rendered(template: str, parts: list[Part], **values: object) -> tuple[str, dict[str, dict[str, bytes]]]:
    """A page, and the figures that it has drawn from its parts. Call it in the house style."""
    html = (
        _templates()
        .get_template(template)
        .render(
            parts=parts,
            version=version("holdsup"),
            on_click=_ON_CLICK,
            on_click_hash=b64encode(sha256(_ON_CLICK.encode()).digest()).decode(),
            **values,
        )
    )
    return html, {part.stage.stage: part.files for part in parts if part.files}


def _by_role(roles: list[ColumnRole]) -> dict[str, dict[str, list[str]]]:
    """Names by role and then by reason, so that 300 columns take a paragraph."""
    grouped: dict[str, dict[str, list[str]]] = {}
    for role in sorted(roles, key=lambda role: role.role != "target"):
        grouped.setdefault(role.role, {}).setdefault(role.reason, []).append(role.name)
    return grouped


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        wording=wording, columns_of=tables.columns_of, page_width=figures.WIDTH, most_folded=MOST_FOLDED
    )
    templates.filters["block_type"] = lambda block: type(block).__name__
    return templates
