"""Candidates against residuals: each criterion's test, its refutation, the correction and the winner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..errors import InputError, unknown_name
from ..model.fit import Fit
from ..sample.splits import RESAMPLED_SHARE
from ..seeding import seed_for
from .criteria import Criterion, Outcome
from .residuals import Residuals

Scope = Literal["pair", "all"]
PAIR = ["feature_a", "feature_b"]
# With less than this share of its variance left, a candidate is one of the base model's own terms.
_SPANNED = 1e-4


@dataclass(frozen=True)
class Refutation:
    """`stability` is the share of subsamples that must reject. `placebos` is by default enough for alpha."""

    placebos: int | None = None
    subsamples: int = 50
    stability: float = 0.8

    def __post_init__(self) -> None:
        if self.subsamples < 1 or (self.placebos is not None and self.placebos < 1):
            raise InputError("A refutation needs at least one placebo and one subsample.")


@dataclass(frozen=True)
class Protocol:
    """`correction` is any method of statsmodels' multipletests, within each pair or over all of them."""

    criteria: Sequence[Criterion]
    alpha: float = 0.05
    correction: str = "fdr_bh"
    scope: Scope = "pair"
    refutation: Refutation | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.correction != Protocol.correction:
            from statsmodels.stats.multitest import multitest_alias  # slow to import

            if self.correction not in multitest_alias:
                raise unknown_name("correction", self.correction, multitest_alias)
        if self.scope not in ("pair", "all"):
            raise unknown_name("scope", self.scope, ["pair", "all"])
        if not self.criteria or len({criterion.name for criterion in self.criteria}) < len(self.criteria):
            raise InputError("Give at least one criterion, and no two with one name.")
        if not 0 < self.alpha < 1:
            raise InputError("alpha must lie between 0 and 1.")

    def examine(self, fit: Fit, parts: dict[str, np.ndarray | None]) -> list[dict[str, Any]]:
        """A row for each criterion and joint part, against the fit's residuals."""
        residuals, rows = Residuals.of(fit), []
        for name, part in parts.items():
            additive = part is None or fit.project(part[:, None]).var() < _SPANNED * part.var()
            for criterion in self.criteria:
                row = {"criterion": criterion.name, "representation": name, "additive": additive}
                row |= dict.fromkeys([*Outcome._fields, "strength", "placebo_p", "stability"], np.nan)
                if part is not None and not additive:
                    row |= self._tested(criterion, fit.project(criterion.columns(part)), residuals)
                rows.append(row)
        return rows

    def corrected(self, rows: list[dict[str, Any]]) -> pd.DataFrame:
        """The rows of all pairs, with `p_corrected`, `rejected`, `winner` and `robust`."""
        from statsmodels.stats.multitest import multipletests

        table = pd.DataFrame(rows)
        families = table.dropna(subset="p_value").groupby(
            ["criterion", *(PAIR if self.scope == "pair" else [])]
        )
        table["p_corrected"] = np.nan
        for _, family in families:
            table.loc[family.index, "p_corrected"] = multipletests(
                family.p_value, self.alpha, self.correction
            )[1]
        table["rejected"] = table.p_corrected <= self.alpha
        table["test"] = table.groupby([*PAIR, "criterion"], sort=False).ngroup()
        table = table.sort_values(
            ["test", "rejected", "strength"], ascending=[True, False, False], kind="stable"
        )
        table["winner"] = table.rejected & ~table.test.duplicated()
        table["robust"] = pd.NA
        if self.refutation:
            stable = table.stability >= self.refutation.stability
            table["robust"] = table.rejected & (table.placebo_p <= self.alpha) & stable
        shown = [*PAIR, "criterion", "representation", "additive", *Outcome._fields, "p_corrected"]
        shown += ["rejected", "winner", "placebo_p", "stability", "robust"]
        return table[shown].astype({"robust": "boolean"}).reset_index(drop=True)

    def _tested(self, criterion: Criterion, columns: np.ndarray, residuals: Residuals) -> dict[str, float]:
        rng = np.random.default_rng(seed_for(self.seed, "criterion"))
        outcome = criterion.test(columns, residuals, rng)
        found = outcome._asdict() | {"strength": criterion.strength(columns, residuals, outcome)}
        if self.refutation is None or not outcome.p_value <= self.alpha:
            return found
        placebos = self.refutation.placebos or max(100, round(2 / self.alpha))
        observed = outcome.statistic
        if criterion.by_scores:
            columns, residuals = residuals.bundled(columns, rng)
            observed = criterion.statistic(columns, residuals, rng)
        drawn = [criterion.statistic(columns, residuals.flipped(rng), rng) for _ in range(placebos)]
        larger, rejections = (np.abs(drawn) >= abs(observed)).sum(), []
        for _ in range(self.refutation.subsamples):
            rows = residuals.dependence.units[0].subsample(RESAMPLED_SHARE * len(columns), rng)
            rejections.append(criterion.test(columns[rows], residuals.take(rows), rng).p_value <= self.alpha)
        return found | {
            "placebo_p": (1 + larger) / (1 + placebos),
            "stability": np.mean(rejections),
        }
