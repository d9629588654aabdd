"""One verdict and one plain reason for a pair."""

from typing import Any

from ..findings import Verdict


def verdict(
    tested: Any, votes: int | None, learners: int, twin: str | None, few_clusters: int | None = None
) -> tuple[Verdict, str]:
    """`tested` is the pair's row of the conditional test, and `votes` None if it was not voted on.

    `twin` names a pair in the model that could not be told from this one. `few_clusters` counts the groups or
    times, where they are so few that a real pair may well fail the test.
    """
    won = votes is not None and 2 * votes > learners
    tally = (
        "no learner" if not votes else f"{votes} of {learners} learners" if learners > 1 else "the learner"
    )
    rival = f"{tested.rival_a} × {tested.rival_b}" if isinstance(tested.rival_a, str) else None
    if tested.status == "passes":
        how = " through missing values" if tested.through == "missing" else ""
        needed = f"The outcome needs this pair{how} beside flexible main effects and the other pairs"
        if won:
            return "holds", f"{needed}, and it is larger than under the additive null for {tally}."
        few = f"only {tally}" if votes else tally
        return "inconclusive", f"{needed}, but it is larger than under the additive null for {few}."
    if tested.status == "ambiguous" or twin:
        other = twin or rival
        if other is None:
            return "inconclusive", "The pair entered the model, but is too weak beside the other pairs."
        return (
            "inconclusive",
            f"The outcome needs either this pair or {other}, and the data cannot say which.",
        )
    if tested.status == "proportionality":
        return "inconclusive", (
            "The pair may stem from main effects that are not proportional, or from tied times: "
            "it fades once they may differ over follow-up or between grades, and ties are allowed for."
        )
    if tested.status == "crowded":
        return "inconclusive", "The pair has support, but the model was full before it could be confirmed."
    looks = f"It is larger than under the additive null for {tally}, but " if won else ""
    if rival and (won or tested.p_alone * 100 < min(tested.p_value, 0.1)):
        return "unsupported", f"{looks}{rival} explains it: beside that pair the outcome does not need it."
    if won and few_clusters:
        return "inconclusive", f"{looks}{few_clusters} groups or times are too few to test it."
    if won:
        return "unsupported", f"{looks}the main effects and chance explain it: the outcome does not need it."
    return "unsupported", "The outcome does not need this pair beside the main effects and the other pairs."
