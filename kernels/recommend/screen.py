"""The screen of SHAP values: each subcohort on its own, then the two combined."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from . import rules as rule
from .partners import partner_tests
from .rules import Rules
from .subcohorts import Subcohort


@dataclass(frozen=True)
class Screened:
    """One subcohort's tables."""

    name: str
    exclusion: pd.DataFrame
    sensitivity: pd.DataFrame
    nonlinear: pd.DataFrame
    patterns: pd.DataFrame
    tests: pd.DataFrame


@dataclass(frozen=True)
class Candidates:
    """What the screen names. `tests` has a row for each test of a pair. `tables` go by their file names."""

    exclusion: list[str]
    nonlinear: list[str]
    tests: pd.DataFrame
    tables: dict[str, pd.DataFrame]


def screen_subcohort(
    cohort: Subcohort, curved: Sequence[str], crossed: Sequence[str], excluded: Collection[str], rules: Rules
) -> Screened:
    """`curved` are tested for a curve and `crossed` for pairs. An `excluded` feature is no partner."""
    patterns = rule.patterns(cohort, crossed, rules)
    tests = partner_tests(cohort, patterns, [name for name in crossed if name not in excluded], rules)
    nonlinear = rule.nonlinearity(cohort, curved, rules)
    return Screened(cohort.name, *rule.exclusion(cohort, rules), nonlinear, patterns, tests)


def negligible(cohorts: Sequence[Subcohort], rules: Rules, keep: Collection[str] = ()) -> list[str]:
    """The features that every subcohort excludes."""
    tables = [rule.exclusion(cohort, rules)[0] for cohort in cohorts]
    return sorted(set.intersection(*(set(table.feature[table.excluded]) for table in tables)) - set(keep))


def combine(screens: Sequence[Screened], excluded: Sequence[str], rules: Rules) -> Candidates:
    """A curve or a pair counts if either subcohort shows it."""
    curved = {name for screen in screens for name in screen.nonlinear.feature[screen.nonlinear.selected]}
    found = [screen.tests for screen in screens if len(screen.tests)] or [screens[0].tests]
    tests, tables = merge(pd.concat(found, ignore_index=True), rules), {}
    for screen in screens:
        tables[f"exclusion_tests_{screen.name}"] = screen.exclusion
        tables[f"exclusion_sensitivity_{screen.name}"] = screen.sensitivity
        tables[f"nonlinear_tests_{screen.name}"] = screen.nonlinear
        tables[f"attribution_patterns_{screen.name}"] = screen.patterns
    tables["attribution_patterns"] = pd.concat([screen.patterns for screen in screens], ignore_index=True)
    return Candidates(list(excluded), sorted(curved), tests, tables | {"interaction_tests": tests})


def merge(tests: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Bonferroni over the tests of one pair, then Benjamini-Hochberg once over the pairs."""
    ends = [tuple(sorted(names)) for names in zip(tests.strat, tests.partner, strict=True)]
    number = {names: code for code, names in enumerate(dict.fromkeys(ends))}
    codes = np.array([number[names] for names in ends], dtype=int)
    counts, smallest = np.bincount(codes), np.ones(len(number))
    np.minimum.at(smallest, codes, tests.p_screen.to_numpy(dtype=float))
    p_pair = np.minimum(smallest * counts, 1)
    p_fdr = np.atleast_1d(false_discovery_control(p_pair))[codes]
    return tests.assign(
        n_tests_total=len(tests),
        pair=["||".join(names) for names in ends],
        n_tests_in_pair=counts[codes],
        p_pair=p_pair[codes],
        p_fdr=p_fdr,
        selected=(p_fdr < rules.alpha) & (tests.effect_vs_scale >= rules.min_abs_effect),
    )
