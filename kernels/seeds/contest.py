"""`compare_configurations`: how often each configuration wins, and whether the tuned winner was luck."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..errors import InputError, unknown_name
from ..inference.multiplicity import holm
from .stability import checked_scores, is_constant, seeds_from


@dataclass(frozen=True)
class Contest:
    """`luck` is False if `tuned` beats each rival on most seeds, True if a rival beats it so, else None.

    table:   by configuration: mean, sd, `wins` (its share of the seeds; a tie is shared), and for a rival the
             tuned one's mean `lead` and the sign tests' `p_ahead` and `p_behind` (adjusted over the rivals).
    p_value: of the claim that `tuned` is ahead of every rival.
    """

    tuned: str
    luck: bool | None
    p_value: float
    deterministic: bool
    table: pd.DataFrame


def compare_configurations(
    scores: Mapping[str, Any | Callable[[int], float]] | pd.DataFrame,
    tuned: str | None = None,
    *,
    higher_is_better: bool = True,
    alpha: float = 0.05,
    n_seeds: int = 100,
    seed: int = 0,
) -> Contest:
    """`scores` gives each configuration's scores on the same seeds, or its function of the seed.

    tuned: the configuration that a search chose, on other seeds than these. By default it is the best on the
    first seed, as in a search with a fixed seed, and the other seeds test it.
    """
    given = {name: checked_scores(own, seeds_from(seed, n_seeds)) for name, own in scores.items()}
    if len(given) < 2 or len({len(own) for own in given.values()}) > 1:
        raise InputError("Give at least two configurations, each with one score for each of the same seeds.")
    frame = pd.DataFrame(given)
    signed = tested = frame if higher_is_better else -frame
    if tuned is None:
        tuned, tested = signed.iloc[0].idxmax(), signed.iloc[1:]
    if tuned is None or tuned not in given:
        raise unknown_name("configuration", tuned, given)

    best = signed.eq(signed.max(axis=1), axis=0)
    leads = tested.drop(columns=tuned).rsub(tested[tuned], axis=0)
    # Two deterministic configurations repeat one comparison, which says nothing of seeds.
    repeated = np.array([is_constant(given[tuned]) and is_constant(given[name]) for name in leads.columns])
    ahead, behind = (
        np.where(repeated, 1.0, stats.binom.sf(won.sum().to_numpy() - 1, len(leads), 0.5))
        for won in (leads > 0, leads < 0)
    )
    rivals = pd.DataFrame({"lead": leads.mean(), "p_ahead": ahead, "p_behind": holm(behind)})
    table = pd.DataFrame(
        {"mean": frame.mean(), "sd": frame.std(), "wins": best.div(best.sum(axis=1), axis=0).mean()}
    )
    # It must beat every rival, so the largest p-value needs no correction.
    p_value = float(ahead.max())
    luck = False if p_value <= alpha else True if rivals.p_behind.min() <= alpha else None
    return Contest(
        tuned, luck, p_value, bool(repeated.all()), table.join(rivals).rename_axis("configuration")
    )
