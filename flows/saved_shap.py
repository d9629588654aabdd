"""Recommendations from saved SHAP files. It takes seconds, and so runs here, with no server and no cache."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..kernels.errors import InputError
from ..kernels.findings import StageResult
from ..kernels.pairs.result import pair_finding
from ..kernels.pairs.screen import screen as conditional_test
from ..kernels.recommend import classical, screen, selection, verdicts
from ..kernels.recommend.confirm import confirm_in
from ..kernels.recommend.result import Recommendations, summarise
from ..kernels.recommend.rules import Rules
from ..kernels.recommend.subcohorts import NAMES, Subcohort
from ..kernels.sample import Sample
from ..kernels.sample.features import Feature, describe, encode
from ..kernels.threads import one_thread
from ..tasks.outputs import folder as outputs
from ..tasks.outputs.formats import csv_bytes, findings_table, json_bytes
from ..tasks.tables import rows
from ..tasks.tables.names import match_name, match_names
from ..tasks.tables.saved_shap import read_indexed, read_subcohort, rows_of, tsv_bytes
from ..tasks.tables.targets import build_target
from .options.saved_shap import SavedShap

_OF_THE_OUTCOME = ("target", "event", "group", "time", "weight")


def recommend_from_files(settings: SavedShap) -> StageResult:
    """Writes the tables and recommendations.json. With an outcome that file has only what holds."""
    outputs.check_folder(out := settings.out.expanduser())
    saved = [
        read_subcohort(settings.res_dir.expanduser(), tag) for tag in (settings.low_tag, settings.high_tag)
    ]
    X = _stacked([values for _, values in saved])
    features = [describe(name, X[name]) for name in X.columns]
    settings, notes = _resolved(settings, features), []
    sample = (
        None if settings.outcome is None else _with_outcome(X, features, settings.outcome, settings, notes)
    )

    with one_thread():
        cohorts = [_subcohort(name, *files, features) for name, files in zip(NAMES, saved, strict=True)]
        candidates = _screen(cohorts, settings)
        ranked = selection.ranked(candidates.tests)
        named = list(zip(ranked.strat, ranked.partner, strict=True))
        if sample is None:
            findings = verdicts.unconfirmed(candidates.exclusion, candidates.nonlinear, named)
            result = StageResult("recommend", findings)
        else:
            result = _confirmed(sample, candidates, ranked, settings)
    result.tables |= candidates.tables
    result.notes += notes

    chosen = result.findings if sample is None else result.holding()
    excluded, curved = (
        sorted(f.features[0] for f in chosen if f.kind == k) for k in ("exclusion", "nonlinearity")
    )
    crossed = [f.features for f in chosen if f.kind == "interaction"]
    pairs = selection.with_others(ranked, crossed)
    pairs = pairs.loc[[{a, b} in map(set, crossed) for a, b in zip(pairs.strat, pairs.partner, strict=True)]]
    if settings.top_k is not None or settings.budget is not None:
        widths = selection.column_counts(features, encode(X, features), excluded, curved, settings.n_bins)
        log = selection.select(pairs, widths, top_k=settings.top_k, budget=settings.budget)
        result.tables["selection"], pairs = log, log[log.entered]
    spec = selection.spec_of(zip(pairs.strat, pairs.partner, strict=True))

    document = {"format": 1, "confirmed": sample is not None, "settings": settings.model_dump(mode="json")}
    result.files = {f"{name}.tsv": tsv_bytes(table) for name, table in result.tables.items()} | {
        "findings.csv": csv_bytes(findings_table(result.findings)),
        "findings.json": json_bytes(document | {"notes": result.notes, "findings": result.findings}),
        "recommendations.json": json_bytes({"exclusion": excluded, "nonlinear": curved, "interaction": spec}),
    }
    outputs.publish(out, result.files)
    return result


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    low, high = tables
    for name in low.columns.symmetric_difference(high.columns):
        raise InputError(f"Only one subcohort has SHAP values for {name!r}. Save the same features for both.")
    for name in (name for name in low.columns if low[name].dtype.kind != high[name].dtype.kind):
        if low[name].notna().any() and high[name].notna().any():
            raise InputError(f"The subcohorts hold {name!r} as different types. Code it alike in both.")
    return pd.concat([low, high[low.columns]])


def _resolved(settings: SavedShap, features: list[Feature]) -> SavedShap:
    """With every feature spelt as in the files."""
    names = [feature.name for feature in features]
    if settings.outcome is None:
        for key in (key for key in (*_OF_THE_OUTCOME, "order", "positive") if getattr(settings, key)):
            raise InputError(f"--{key} describes the outcome table. Name that table in --outcome.")
    cuts = {match_name(name, names, "feature"): cut for name, cut in settings.cutpoints.items()}
    for feature in (feature for feature in features if feature.name in cuts and feature.kind != "number"):
        raise InputError(f"--cutpoints names {feature.name!r}, which holds no numbers. Take it out.")
    listed = {
        key: match_names(getattr(settings, key) or names, names)
        for key in ("nonlinear_candidates", "candidates")
    }
    return settings.model_copy(update=listed | {"cutpoints": cuts, "keep": match_names(settings.keep, names)})


def _subcohort(name: str, phi: pd.DataFrame, X: pd.DataFrame, features: list[Feature]) -> Subcohort:
    names = [feature.name for feature in features]
    cohort = Subcohort.of(name, phi[names], pd.DataFrame(encode(X, features), X.index, names))
    return replace(cohort, nominal=frozenset(f.name for f in features if len(f.levels) > 2))


def _screen(cohorts: list[Subcohort], settings: SavedShap) -> screen.Candidates:
    rules = Rules.among(settings.model_dump())
    excluded = screen.negligible(cohorts, rules, settings.keep)
    curved, crossed = settings.nonlinear_candidates or [], settings.candidates or []
    screens = [screen.screen_subcohort(cohort, curved, crossed, excluded, rules) for cohort in cohorts]
    return screen.combine(screens, excluded, rules)


def _with_outcome(
    X: pd.DataFrame, features: list[Feature], path: Path, settings: SavedShap, notes: list[str]
) -> Sample:
    """The rows of both subcohorts. A subject who is in both counts once."""
    again = X.index.duplicated()
    if not np.array_equal(
        encode(X[again], features), encode(X[~again].loc[X.index[again]], features), equal_nan=True
    ):
        raise InputError(
            "The subcohorts use the same row index for different rows, so no outcome can be matched. "
            "Save both with the index of the whole table."
        )
    table = read_indexed(path, [name for name in (settings.event, settings.group) if name])
    named = {
        key: match_name(name, table.columns) for key in _OF_THE_OUTCOME if (name := getattr(settings, key))
    }
    if "target" not in named:
        if len(others := table.columns.difference(list(named.values()))) != 1:
            raise InputError(f"Name the outcome's column of {path} with --target.")
        named["target"] = others[0]
    for name in (name for name in (named["target"], named.get("event")) if name in X.columns):
        raise InputError(f"{name!r} is both the outcome and a feature. Refit the model without it.")
    table = rows_of(table, X.index[~again], path)
    table, _ = rows.usable(table, named["target"], named.get("event"), named.get("weight"), notes)
    column = {key: table[name] for key, name in named.items()}
    return Sample(
        encode(X[~again].loc[table.index], features),
        tuple(features),
        build_target(
            column["target"],
            column.get("event"),
            settings.positive,
            settings.order,
            censored=settings.censored,
        ).target,
        rows.weights(column["weight"]) if "weight" in column else np.ones(len(table)),
        rows.groups(column["group"]) if "group" in column else None,
        rows.times(column["time"]) if "time" in column else None,
    )


def _confirmed(
    sample: Sample, candidates: screen.Candidates, ranked: pd.DataFrame, settings: SavedShap
) -> StageResult:
    alpha = settings.alpha
    model, tests = conditional_test(sample, alpha)
    named = {frozenset(pair): pair for pair in zip(ranked.strat, ranked.partner, strict=True)}
    pairs = []
    for pair in tests.evidence:
        if (screened := named.get(frozenset(tests.named(pair)))) or pair in tests.entered:
            found = pair_finding(
                tests, pair, looks_real=bool(screened), few_clusters=sample.dependence.few_clusters
            )
            details = found.details | {"screened": bool(screened)}
            pairs.append(replace(found, features=screened or found.features, details=details))
    confirmation = confirm_in(
        model,
        alpha,
        margin=settings.exclusion_margin,
        keep=settings.keep,
        curved=settings.nonlinear_candidates,
    )
    products = selection.with_others(ranked, confirmation.rivals)
    filtered, riley = classical.checks(model, products, alpha, settings.shrinkage)
    evidence = Recommendations(sample, candidates, confirmation, pairs, filtered, riley)
    result = summarise(evidence, top_k=settings.top_k, budget=settings.budget, n_bins=settings.n_bins)
    result.findings[:0] = pairs
    result.tables["conditional_test"] = tests.table()
    return result
