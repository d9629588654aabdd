"""The whole page: the first screen, the facts, the data, the model, the workings and the methods."""

from base64 import b64encode
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..kernels.facts import Fact
from ..kernels.findings import AuditResult, ColumnRole, Finding, StageResult
from ..kernels.readable.description import Picture
from . import baseline, effect_figures, figures, summary, tables, wording
from .blocks import MOST_FOLDED, Card, Fold, Plot, Section, Table
from .sections import ANSWERS, TITLES, in_reading_order, section_of

# The facts that the first screen tells in full. It names a few more.
_TOLD = {"holds": 5, "inconclusive": 1, "looked real": 2, "can be dropped": 0}
# Chromium will not follow a link within the page inside MLflow's sandboxed frame, so a click also opens the
# target's fold and scrolls. The page is whole without this, and its content policy lets nothing else run.
_ON_CLICK = (
    "const to = document.getElementById(event.target.closest('a')?.hash.slice(1)); "
    "to?.closest('details')?.setAttribute('open', ''); to?.scrollIntoView()"
)


@dataclass
class Part:
    """A stage's section, and the files of the figures that the page has drawn from it.

    `drawn` has files from an earlier page of the same results, which need not be drawn again.
    """

    stage: StageResult
    section: Section
    files: dict[str, bytes] = field(default_factory=dict)
    drawn: dict[str, bytes] = field(default_factory=dict)

    def image(self, plot: Plot) -> tuple[str, float]:
        """Its address, and its width in inches."""
        name = f"{plot.name}.svg"
        svg = self.files[name] = self.drawn.get(name) or figures.to_svg(plot.figure)
        # As an image, a figure can run nothing, and its ids and styles cannot clash with another's.
        return f"data:image/svg+xml;base64,{b64encode(svg).decode()}", figures.inches_across(svg)


@dataclass
class _Told:
    """A fact, its effect or reason, and the stages' cards on it, of which the first is the lead's."""

    fact: Fact
    anchor: str
    words: str
    cards: list[tuple[Card, Part]]


def build(result: AuditResult, drawn: dict[str, dict[str, bytes]]) -> tuple[str, dict[str, dict[str, bytes]]]:
    """The page, and its figures by stage and file name."""
    ran = [stage for stage in result.stages if not (stage.skipped or stage.failure)]
    change = next((stage for stage in ran if stage.stage == "change"), None)
    with figures.house_style():
        stages = in_reading_order([stage for stage in ran if stage.stage not in ("prepare", "change")])
        parts = [
            Part(stage, section_of(summary.without_repeats(stage, result), result.data)) for stage in stages
        ]
        for part in parts:
            part.drawn = drawn.get(part.stage.stage, {})
        facts = _deal(result, parts)
        shown = [Part(StageResult("data"), baseline.section(result.data)), *parts]
        shown = [part for part in shown if part.section.blocks]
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
            facts=facts,
            room=_TOLD,
            overview=[Table(own, "") for own in (summary.scores(result), summary.drivers(result))],
            answers=[part for part in shown if part.stage.stage in ("data", *ANSWERS)],
            workings=[part for part in shown if part.stage.stage not in ("data", *ANSWERS)],
            titles=TITLES,
            noted=[s for s in result.stages if s.skipped or s.failure or (s.notes and s is not change)],
            roles=_by_role(result.data.roles),
        )


def _deal(result: AuditResult, parts: list[Part]) -> dict[str, list[_Told]]:
    """Gives each fact its cards. Those that no fact takes go into a fold of their own section."""
    left = {id(card.finding): (card, part) for part in parts for card in part.section.cards}
    told: dict[str, list[_Told]] = {}
    for standing, facts in summary.by_standing(result).items():
        for at, fact in enumerate(facts, 1):
            cards = [left.pop(id(own)) for own in _carded(fact, left)]
            if not (cards and cards[0][0].finding is fact.lead):
                cards.insert(0, (Card(fact.lead), Part(StageResult(""), Section("", [], ""))))
            if (lead := cards[0][0]).figure and (picture := summary.curve(fact, result)):
                lead.figure = _curve(picture, f"{lead.figure.name}_model", wording.axis(result.data))
            for card, _ in cards[1:]:
                # The lead's figure already shows the feature's shape.
                if card.finding.kind == "nonlinearity" and lead.figure:
                    card.figure = None
            anchor = f"{standing.split()[0]}-{at}"
            told.setdefault(standing, []).append(_Told(fact, anchor, summary.words(fact, result), cards))
    for part in parts:
        if rest := [card for card, own in left.values() if own is part]:
            title = wording.count(len(rest), "other verdict")
            part.section.blocks.append(Fold(title, [*rest[:MOST_FOLDED]]))
    return told


def _carded(fact: Fact, offered: Container[int]) -> list[Finding]:
    """Its lead and what else holds. One that holds also tells the first of each kind that does not."""
    kinds, carded = set(), []
    for own in (own for own in fact.findings if id(own) in offered):
        if own is fact.lead or own.verdict == "holds" or (fact.standing == "holds" and own.kind not in kinds):
            kinds.add(own.kind)
            carded.append(own)
    return carded


def _curve(picture: Picture, name: str, scale: str) -> Plot:
    figure = partial(
        effect_figures.beside_card, picture.feature, picture.x, picture.effect, picture.errors, [""], scale
    )
    return Plot(name, figure, "The effect in the readable model. Bands are two standard errors.")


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
        wording=wording,
        summary=summary,
        columns_of=tables.columns_of,
        page_width=figures.WIDTH,
        most_folded=MOST_FOLDED,
    )
    templates.filters["block_type"] = lambda block: type(block).__name__
    return templates
