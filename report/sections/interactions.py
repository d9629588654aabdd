"""The pairs: a card for each that holds or looked real, the votes, and the workings."""

from functools import partial
from math import comb

import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from .. import effect_figures, pair_figures, wording
from ..blocks import Block, Card, Fold, Heading, Plot, Section, Table, Text, doubted
from . import TITLES

_MAPPED_FEATURES = 18
# Every pair that holds has its shape. Only the first few have their distributions as well.
_HOLDING_IN_FULL = 2
_DOUBTED_IN_FULL = 1
_GRID_ROWS = 24

_METHOD = (
    "The verdict rests on the outcome. The conditional test fits flexible main effects to the outcome, "
    "score-tests each pair beside them and beside the pairs already found, and corrects for every pair in "
    "the table. In the vote, each learner is refitted to outcomes simulated from an additive model, and "
    "votes for a pair whose mean absolute SHAP interaction value is larger than those refits give. The vote "
    "marks what a reader of SHAP plots would believe, and decides nothing: a real pair lifts its correlated "
    "neighbours, and trees miss weak ones. A pair's gain is the share of the additive model's "
    "cross-fitted loss that it removes,"
    " beside the pairs that entered before it. The bootstrap describes how the size varies between "
    "samples, and is no test. Term AUC is how well the pair's out-of-fold interaction values alone rank the "
    "outcome, where 0.5 is chance. A pair's effect is quoted between the quartiles of a number, or the two "
    "commonest levels of a category, from a fit with smooth main effects and the pairs before it."
)


def section(result: StageResult, data: DataSummary) -> Section:
    holding, doubts = result.holding(), doubted(result.findings)
    held = [Card(f, _support(f), _shape(result, f, data, f"pair_{at + 1}")) for at, f in enumerate(holding)]
    others = [Card(f, _support(f)) for f in doubts]
    for name, cards, most in (("pair", held, _HOLDING_IN_FULL), ("doubted", others, _DOUBTED_IN_FULL)):
        for at, card in enumerate(cards, 1):
            card.blocks = _evidence(result, card.finding, f"{name}_{at}_draws" if at <= most else None)
    tested, possible = len(result.findings), comb(len(data.features), 2)
    among = f" in full, among {possible:,}" if tested < possible else ""
    blocks: list[Block] = [
        Text(
            "Two features interact when the effect of one depends on the other. "
            f"Of {wording.count(tested, 'pair')} tested{among}, {wording.tally(result.findings)}."
        ),
        *_vote_grid(result, holding + doubts),
        _heat_map(result, holding + doubts),
        _table(result),
    ]
    return Section(TITLES["interactions"], blocks, _METHOD, cards=held + others)


def _support(finding: Finding) -> str:
    sentences = []
    if finding.effect is not None:
        sentences.append(f"The pair removes {wording.gain(finding)}.")
    if (votes := finding.details.get("votes")) is not None:
        sentences.append(
            f"The vote: it stands out to {votes} of {wording.count(finding.details['learners'], 'learner')}."
        )
    return " ".join(sentences)


def _aligned(share: float) -> str:
    return f"{share:z.2%}".replace("-", "−")


def _heat_map(result: StageResult, marked: list[Finding]) -> Plot:
    strength = result.plots["strength"]
    names = pair_figures.leading_features(strength, marked, _MAPPED_FEATURES)
    some = (
        f", for the leading {len(names)} of {len(strength):,} features" if len(names) < len(strength) else ""
    )
    caption = f"How large each pair looks in a single fit{some}. A dark cell alone is no evidence."
    return Plot("strength", partial(pair_figures.strength_map, strength, names, marked), caption)


def _shape(result: StageResult, finding: Finding, data: DataSummary, name: str) -> Plot:
    shape = result.plots["shapes"][finding.features]
    feature, partner = shape.feature, shape.partner.name
    figure = partial(
        effect_figures.beside_card,
        feature,
        shape.x,
        shape.eta,
        shape.errors,
        shape.line_labels,
        wording.axis(data),
        legend=partner,
    )
    caption = (
        f"The fitted effect of {feature.name}, by {partner}. Without an interaction the lines would be "
        "parallel. Bands are two standard errors."
    )
    return Plot(f"{name}_shape", figure, caption)


def _evidence(result: StageResult, finding: Finding, figure: str | None) -> list[Block]:
    if (draws := result.plots["draws"].get(finding.features)) is None:
        return []
    votes = result.tables["votes"]
    own = votes[(votes.feature_a == finding.features[0]) & (votes.feature_b == finding.features[1])]
    table = own[["learner", "vote", "magnitude", "null_mean", "null_draws", "p_value", "p_bh"]].assign(
        bootstrap_range=[wording.span(ends) for ends in own[["bootstrap_low", "bootstrap_high"]].to_numpy()],
        term_AUC=own.term_auc,
    )
    caption = "A vote uses the raw p-value. BH p is adjusted over the voted pairs, and gives no verdict."
    blocks: list[Block] = [
        Table(table.rename(columns={"magnitude": "size", "null_draws": "draws needed"}), caption)
    ]
    if figure:
        caption = (
            "The pair's size, against refits to outcomes with no interaction (the null) and to resamples "
            "(the bootstrap, which is descriptive). A running mean that has levelled off had enough draws."
        )
        blocks.append(Plot(figure, partial(pair_figures.distributions, draws), caption))
    return [Fold("Each learner's vote", blocks)]


def _vote_grid(result: StageResult, marked: list[Finding]) -> list[Block]:
    first = {finding.features for finding in marked}
    voted = sorted(
        (f for f in result.findings if "votes" in f.details), key=lambda f: f.features not in first
    )
    if not voted:
        return []
    some = f"the first {_GRID_ROWS} of " if len(voted) > _GRID_ROWS else ""
    caption = (
        f"The votes on {some}{wording.count(len(voted), 'pair')}. A filled cell is a vote for the pair, and "
        "its number is the raw p-value against the additive null."
    )
    figure = partial(pair_figures.vote_grid, voted[:_GRID_ROWS], result.tables["votes"])
    return [Heading("The learners' votes"), Plot("votes", figure, caption)]


def _table(result: StageResult) -> Table:
    rivals = result.tables["pairs"].set_index(["feature_a", "feature_b"])[["rival_a", "rival_b"]].dropna()
    rival_of = {pair: f"{a} × {b}" for pair, a, b in rivals.itertuples()}
    rows = [
        {
            "pair": wording.subject(f),
            "verdict": f.verdict,
            "p_value": f.p_value,
            "p_adjusted": f.p_adjusted,
            "votes": f"{f.details['votes']} of {f.details['learners']}" if "votes" in f.details else None,
            "gain": None if f.effect is None else _aligned(f.effect),
            "interval": f.interval and " to ".join(map(_aligned, f.interval)),
            "term AUC": f.details.get("term_auc"),
            "nearest rival": rival_of.get(f.features),
        }
        for f in result.findings
    ]
    caption = (
        "The pairs by verdict and then by gain, with the conditional test's p-values. "
        "A rival is a pair that could account for this one."
    )
    shown = max(15, sum(f.verdict != "unsupported" for f in result.findings[:40]))
    return Table(pd.DataFrame(rows), caption, shown)
