"""The pairs: where a single fit sees them, a card for each that holds, the votes and the table."""

from collections import Counter

import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from .. import pair_figures, wording
from ..blocks import Block, Card, Plot, Section, Table, Text

_MAPPED_FEATURES = 18
# Every pair that holds has its shape. Only the first few have their distributions as well.
_HOLDING_IN_FULL = 4
_DOUBTED_IN_FULL = 2
_DOUBTED_CARDS = 24
_GRID_ROWS = 36

_METHOD = (
    "A pair holds when two tests agree. The conditional test fits flexible main effects to the outcome, "
    "score-tests each pair beside them and beside the pairs already found, and corrects for every pair in "
    "the table. In the vote, each learner is refitted to outcomes simulated from an additive model, and "
    "votes for a pair whose mean absolute SHAP interaction value is larger than those refits give; more "
    "than half of the learners must do so. The vote alone is not enough, since a real pair lifts its "
    "correlated neighbours. A pair's gain is the share of the additive model's cross-fitted loss that it "
    "removes, beside the pairs that entered before it. The bootstrap describes how the size varies between "
    "samples, and is no test. Term AUC is how well the pair's out-of-fold interaction values alone rank the "
    "outcome, where 0.5 is chance."
)


def section(result: StageResult, data: DataSummary) -> Section:
    holding = result.holding()
    doubted = [f for f in result.findings if f.verdict != "holds" and f.details.get("looked_real")]
    blocks: list[Block] = [Text(_tally(result.findings)), _heat_map(result, holding + doubted)]
    for at, finding in enumerate(holding):
        evidence = _evidence(result, finding, f"pair_{at + 1}") if at < _HOLDING_IN_FULL else []
        shape = _shape(result, finding, data, f"pair_{at + 1}", explained=at == 0)
        blocks.append(Card(finding, _effect(finding, data), [shape, *evidence]))
    for at, finding in enumerate(doubted[:_DOUBTED_CARDS]):
        evidence = _evidence(result, finding, f"doubted_{at + 1}") if at < _DOUBTED_IN_FULL else []
        blocks.append(Card(finding, _effect(finding, data), [*evidence]))
    return Section("Interactions", [*blocks, *_vote_grid(result), _table(result)], _METHOD)


def _tally(findings: list[Finding]) -> str:
    counts = Counter(finding.verdict for finding in findings)
    holding = f"{counts['holds'] or 'none'} {'holds' if counts['holds'] <= 1 else 'hold'}"
    others = [
        f"{counts[verdict]:,} {'is' if counts[verdict] == 1 else 'are'} {verdict}"
        for verdict in ("inconclusive", "unsupported")
        if counts[verdict]
    ]
    return (
        "Two features interact when the effect of one depends on the other. "
        f"Of {wording.count(len(findings), 'pair')} tested, {wording.listed([holding, *others])}."
    )


def _effect(finding: Finding, data: DataSummary) -> str:
    sentences = []
    if contrast := finding.details.get("contrast"):
        (first, second), (here, there) = contrast["effects"], contrast["at"]
        if ratio := wording.RATIOS.get(data.target_kind):
            sizes = [f"by {wording.number(wording.ratio(size))}" for size in (first, second)]
            does = f"multiplies the {ratio.removesuffix(' ratio')}"
        else:
            sizes = [f"by {wording.number(size, signed=True)}" for size in (first, second)]
            does = f"changes {data.target}"
        sentences.append(
            f"At its clearest, taking {contrast['feature']} from {contrast['low']} to {contrast['high']} "
            f"{does} {sizes[0]} where {contrast['partner']} is {here}, and {sizes[1]} where it is {there}."
        )
    if finding.effect == 0:
        sentences.append("The pair removes none of the held-out loss.")
    elif finding.effect is not None:
        ends = " to ".join(map(wording.percent, finding.interval or ()))
        sentences.append(f"The pair removes {wording.percent(finding.effect)} ({ends}) of the held-out loss.")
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
    return Plot("strength", pair_figures.strength_map(strength, names, marked), caption)


def _shape(result: StageResult, finding: Finding, data: DataSummary, name: str, *, explained: bool) -> Plot:
    shape = result.plots["shapes"][finding.features]
    caption = f"The fitted effect of {shape.feature.name} at a few values of {shape.partner.name}."
    if explained:
        caption += (
            " Without an interaction the lines would be parallel. Other features are at their average. Bands "
            "are two standard errors, and treat rows as independent. The comparison quoted above is the "
            "clearest in the figure, and so is larger than a typical one."
        )
    return Plot(f"{name}_shape", pair_figures.shape_lines(shape, wording.scale(data)), caption)


def _evidence(result: StageResult, finding: Finding, name: str) -> list[Plot | Table]:
    if (draws := result.plots["draws"].get(finding.features)) is None:
        return []
    votes = result.tables["votes"]
    own = votes[(votes.feature_a == finding.features[0]) & (votes.feature_b == finding.features[1])]
    table = own[["learner", "vote", "magnitude", "null_mean", "null_draws", "p_value", "p_bh"]].assign(
        bootstrap_range=[wording.span(ends) for ends in own[["bootstrap_low", "bootstrap_high"]].to_numpy()],
        term_AUC=own.term_auc,
    )
    return [
        Plot(
            f"{name}_draws",
            pair_figures.distributions(draws),
            "The pair's size, against refits to outcomes with no interaction (the null) and to resamples "
            "(the bootstrap, which is descriptive). A running mean that has levelled off had enough draws.",
        ),
        Table(
            table.rename(columns={"magnitude": "size"}),
            "A vote uses the raw p-value. BH p is adjusted over the voted pairs, and gives no verdict.",
        ),
    ]


def _vote_grid(result: StageResult) -> list[Plot]:
    voted = [finding for finding in result.findings if "votes" in finding.details]
    if not voted:
        return []
    some = f"the first {_GRID_ROWS} of " if len(voted) > _GRID_ROWS else ""
    caption = (
        f"The votes on {some}{wording.count(len(voted), 'pair')}. A filled cell is a vote for the pair, and "
        "its number is the raw p-value against the additive null. Beside them is each pair's cross-fitted "
        "gain with its interval."
    )
    return [Plot("votes", pair_figures.vote_grid(voted[:_GRID_ROWS], result.tables["votes"]), caption)]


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
    return Table(pd.DataFrame(rows).dropna(axis="columns", how="all"), caption, shown)
