"""The first screen: what holds, and what looked real but is not."""

from dataclasses import dataclass

from ..kernels.findings import Finding
from . import wording
from .blocks import Card, Section

# In the order shown: each kind's heading, and the noun that counts it.
KINDS = {
    "interaction": ("Interactions", "interaction", "interactions"),
    "nonlinearity": ("Curves", "curve", "curves"),
    "cyclical_bins": ("Cyclical bins", "binning", "binnings"),
    "region": ("Regions", "split into regions", "splits into regions"),
    "subset": ("Combinations", "combination", "combinations"),
    "representation": ("Formulas", "formula", "formulas"),
    "exclusion": ("Can be dropped", "exclusion", "exclusions"),
    "seed_stability": ("Seeds", "check of seeds", "checks of seeds"),
}
_NAMES_IN_BRIEF = 6


@dataclass
class Entry:
    """`anchor` is the finding's card, or else its section."""

    finding: Finding
    title: str
    effect: str
    anchor: str


@dataclass
class Group:
    """One kind's findings: those told in full, those only named, and how many are left to its section."""

    heading: str
    anchor: str
    full: list[Entry]
    named: list[Entry]
    more: int

    @property
    def size(self) -> int:
        return len(self.full) + len(self.named) + self.more


def entries_of(stage: str, findings: list[Finding], section: Section) -> list[Entry]:
    cards = {
        id(block.finding): (block, f"{stage}-{at}")
        for at, block in enumerate(section.blocks)
        if isinstance(block, Card)
    }
    entries = []
    for finding in findings:
        card, anchor = cards.get(id(finding), (Card(finding), stage))
        entries.append(Entry(finding, card.title or wording.subject(finding), card.effect, anchor))
    return entries


def grouped(entries: list[Entry], room: int) -> list[Group]:
    """By kind. The `room` places for a finding in full go to each kind's first, then each second, and so on."""
    by_kind = [(kind, own) for kind in KINDS if (own := [e for e in entries if e.finding.kind == kind])]
    places = sorted((rank, at) for at, (_, own) in enumerate(by_kind) for rank in range(len(own)))[:room]
    groups = []
    for at, (kind, own) in enumerate(by_kind):
        full = sum(owner == at for _, owner in places)
        named = own[full : full + _NAMES_IN_BRIEF]
        stage = own[0].anchor.partition("-")[0]
        groups.append(Group(KINDS[kind][0], stage, own[:full], named, len(own) - full - len(named)))
    return groups


def answer(holding: list[Entry], doubted: list[Entry], examined: int) -> str:
    """The report in a sentence or two."""
    if not examined:
        return "No finding was put to the test."
    kinds = [entry.finding.kind for entry in holding]
    counts = [wording.count(kinds.count(kind), *KINDS[kind][1:]) for kind in KINDS if kind in kinds]
    verb = "holds" if len(holding) == 1 else "hold"
    if len(counts) > 3:
        first = f"{len(holding):,} findings hold."
    else:
        first = f"{wording.listed(counts)} {verb}." if holding else "Nothing was shown to hold."
    if not doubted:
        return first
    return f"{first} {wording.count(len(doubted), 'finding')} looked real but did not hold up."
