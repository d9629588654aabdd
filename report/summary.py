"""The first screen: what holds, and what looked real but is not."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ..kernels.findings import Finding
from . import wording
from .blocks import Block, Card, Fold, Section

# In the order shown: each kind's heading, and the noun that counts it.
KINDS = {
    "modifier": ("Modifiers", "modifier", "modifiers"),
    "interaction": ("Interactions", "interaction", "interactions"),
    "nonlinearity": ("Curves", "curve", "curves"),
    "cyclical_bins": ("Cyclical bins", "binning", "binnings"),
    "region": ("Regions", "split into regions", "splits into regions"),
    "subset": ("Combinations", "combination", "combinations"),
    "representation": ("Formulas", "formula", "formulas"),
    "exclusion": ("Can be dropped", "exclusion", "exclusions"),
    "seed_stability": ("Seeds", "check of seeds", "checks of seeds"),
}
# About how many characters fit on a line of the page.
_LINE = 112
_MOST_TOLD = 3


@dataclass
class Entry:
    """`anchor` is the finding's card, or else its section."""

    finding: Finding
    title: str
    words: str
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
    """What holds is told by its effect, and anything else by its reason."""
    cards = {
        id(card.finding): (card, f"{stage}-{at}")
        for at, block in enumerate(section.blocks)
        for card in _cards_in(block)
    }
    entries = []
    for finding in findings:
        card, anchor = cards.get(id(finding), (Card(finding), stage))
        words = card.effect if finding.verdict == "holds" and card.effect else finding.reason
        entries.append(Entry(finding, card.name, words.removeprefix(f"{card.name} "), anchor))
    return entries


def _cards_in(block: Block) -> Iterator[Card]:
    if isinstance(block, Card):
        yield block
    elif isinstance(block, Fold):
        for inner in block.blocks:
            yield from _cards_in(inner)


def grouped(entries: list[Entry], lines: int) -> list[Group]:
    """By kind, in about `lines` lines. Kinds take turns to tell a finding in full, and name a few more."""
    by_kind = {kind: own for kind in KINDS if (own := [e for e in entries if e.finding.kind == kind])}
    told = dict.fromkeys(by_kind, 0)
    lines -= len(by_kind)
    # Interactions are the main job, and have three turns to each other kind's one.
    turns = [
        (rank // 3 if kind == "interaction" else rank, kind, rank)
        for kind, own in by_kind.items()
        for rank in range(len(own))
    ]
    for _, kind, rank in sorted(turns, key=lambda turn: turn[0]):
        entry = by_kind[kind][rank]
        length = len(entry.title) + len(entry.words)
        # A kind that is told to its end needs no line of names.
        cost = 1 + length // _LINE - (rank == len(by_kind[kind]) - 1)
        if told[kind] == rank and rank < _MOST_TOLD and (cost <= lines or not any(told.values())):
            told[kind] += 1
            lines -= cost
    return [_group(KINDS[kind][0], own, told[kind]) for kind, own in by_kind.items()]


def _group(heading: str, entries: list[Entry], told: int) -> Group:
    ends = accumulate(len(entry.title) + 3 for entry in entries[told:])
    named = entries[told : told + max(1, sum(end <= _LINE - len("Also and 100 more") for end in ends))]
    section = entries[0].anchor.partition("-")[0]
    return Group(heading, section, entries[:told], named, len(entries) - told - len(named))


def answer(holding: list[Entry], doubted: list[Entry], examined: list[Finding]) -> str:
    """The report in a few short sentences."""
    if not examined:
        return "No finding was put to the test."
    # Hundreds of exclusions would swamp the count of everything else.
    kinds = [entry.finding.kind for entry in holding if entry.finding.kind != "exclusion"]
    counts = [wording.count(kinds.count(kind), *KINDS[kind][1:]) for kind in KINDS if kind in kinds]
    # A treatment's overall effect is no finding, and "nothing" would seem to deny it.
    nothing = "No modifier" if all(f.kind == "modifier" for f in examined) else "Nothing"
    sentences = [] if holding else [f"{nothing} was shown to hold."]
    if kinds:
        held = f"{len(kinds):,} findings" if len(counts) > 3 else wording.listed(counts)
        sentences.append(f"{held} {'holds' if len(kinds) == 1 else 'hold'}.")
    if holding and "interaction" not in kinds and any(f.kind == "interaction" for f in examined):
        sentences.append("No interaction was shown to hold.")
    if dropped := len(holding) - len(kinds):
        sentences.append(f"{wording.count(dropped, 'feature')} can be dropped.")
    if doubted:
        sentences.append(f"{wording.count(len(doubted), 'finding')} looked real but did not hold up.")
    return " ".join(sentences)
