"""From a table and a study to the rows that an audit works on. Bad input ends here, before any server."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..kernels.baseline import baseline
from ..kernels.errors import InputError
from ..kernels.findings import ColumnRole, DataSummary, Finding
from ..kernels.model.scale import better_scale, with_variance
from ..kernels.sample import Sample
from ..kernels.sample.copies import duplicate_groups
from ..kernels.sample.features import Feature, encode
from ..kernels.sample.leakage import find_leaks
from ..kernels.sample.splits import holdout
from ..kernels.targets import Amount, Continuous
from ..tasks.tables import Source, identifiers, intervals, roles, rows
from ..tasks.tables.circles import first_position, on_circle
from ..tasks.tables.events import named_as_censoring, plainly_censored
from ..tasks.tables.names import match_name, match_names
from ..tasks.tables.outcome import as_audited
from ..tasks.tables.reading import Rules, Table, read
from ..tasks.tables.recipe import OutcomeRecipe, Recipe
from ..tasks.tables.sources import fetch
from ..tasks.tables.targets import build_target, scale_role
from .naming import study_name
from .study import Study

_SINGLE = ("target", "event", "group", "time", "weight", "treatment", "exposure", "start")
_ASKED = ("treatment", "modifiers", "monotone")
_BY_TIME = "models are scored on the latest rows, and no fold trains on the future"
Roles = dict[str, ColumnRole]


@dataclass
class Prepared:
    """`sample` has all the rows. `study` is spelt as the table is. `aside` has the other columns."""

    sample: Sample
    summary: DataSummary
    leakage: list[Finding]
    study: Study
    recipe: Recipe
    aside: pd.DataFrame

    @property
    def train(self) -> Sample:
        """The rows outside the `holdout`."""
        return self.sample.take(holdout(self.sample, self.study.seed).train)

    @property
    def holdout(self) -> Sample:
        """A quarter of the rows: whole groups, and the latest where there is a time."""
        return self.sample.take(holdout(self.sample, self.study.seed).test)


def prepare(data: Source | None, study: Study) -> Prepared:
    """Reads `data`, or else the study's own table, gives each column a role and looks for leaks."""
    if isinstance(data, str | Path):
        study = study.model_copy(update={"data": str(data), "query": None})
    prepared = _prepared(data, study)
    # Arrow would keep the file's memory while the stages need more.
    pa.default_memory_pool().release_unused()
    return prepared


def _prepared(data: Source | None, study: Study) -> Prepared:
    typed = _read(data, study)
    table, notes, readings = typed.frame, typed.notes, typed.recipe.columns
    study = _resolve(study, list(table.columns))
    typed.refuse_limits(
        [study.target, study.time, study.weight, study.exposure, study.start, *study.cyclical]
    )
    if study.model:
        typed.refuse_limits(typed.limits)
    study = _with_value_labels(study, readings[study.event or study.target].codes)
    table, without_target = rows.usable(table, study.target, study.event, study.weight, notes)
    table = rows.at_risk(table, study.target, study.start, study.exposure, notes)
    built = build_target(
        table[study.target],
        table.get(study.event),
        study.positive,
        study.order,
        censored=study.censored,
        start=table.get(study.start),
        exposure=table.get(study.exposure),
        link=study.link,
    )
    if study.event and not study.start:
        intervals.refuse_unnamed_start(table, study.target, {study.event, *study.keep, *study.drop})
    study = study.model_copy(update={key: getattr(built, key) for key in ("positive", "order", "censored")})
    for name, period in study.cyclical.items():
        special = tuple(study.special.get(name, ()))
        positions = on_circle(table[name], period, special)
        readings[name] = replace(readings[name], first_position=first_position(positions, period, special))
        table[name] = on_circle(positions, period, special, readings[name].first_position)

    given = {role.name: role for role in built.roles}
    features, spare = _assign(table, study, given, typed.limits)
    groups = _groups(table, study, features, spare, given)
    features = [feature for feature in features if given[feature.name].role != "group"]
    sample = Sample(
        encode(table, features),
        tuple(features),
        built.target,
        rows.weights(table[study.weight]) if study.weight else np.ones(len(table)),
        groups,
        rows.times(table[study.time]) if study.time else None,
    )
    sample.target.horizon(study.horizon, study.target)
    sample, leakage = _without_leaks(sample, study, given)
    sample = _with_copies_grouped(sample, {name for leak in leakage for name in leak.features}, notes)
    train, test = (sample.take(part) for part in holdout(sample, study.seed))
    rows.check_split(train, test)
    sample = _on_its_scale(sample, study, given)
    notes += _overlap_notes(sample, train, test)
    if few := sample.dependence.few_clusters:
        notes.append(
            f"The tests rest on only {few} independent groups or times, so even a large effect may not hold. "
            "A finer --group or --time gives them more power."
        )
    summary = DataSummary(
        rows=len(sample),
        digest=_digest(sample),
        target=study.target,
        target_kind=sample.target.kind,
        scale=sample.target.scale,
        features=sample.names,
        roles=[given[name] for name in table.columns],
        rows_without_target=without_target,
        holdout_rows=len(test),
        notes=notes,
        baseline=baseline(sample, study.alpha),
    )
    recipe = typed.recipe.restricted_to(sample.features, sample.target.inputs)
    named = OutcomeRecipe(
        **study.model_dump(include={"target", "event", "start", "time", "weight", "positive"}),
        group=next((name for name, own in given.items() if "group" in own.role.split()), None),
        censored=tuple(study.censored),
    )
    recipe = replace(recipe, outcome=as_audited(named, table, sample.target, typed.recipe))
    return Prepared(sample, summary, leakage, study, recipe, table.drop(columns=sample.names))


def _on_its_scale(sample: Sample, study: Study, given: Roles) -> Sample:
    """A number gets its link, if that is open, and the variance that goes with it."""
    target = sample.target
    open_to_choice = isinstance(target, Continuous) and study.link == "auto" and target.y.min() >= 0
    if open_to_choice:
        target = better_scale(sample, study.seed)
    elif isinstance(target, Amount):
        target = with_variance(sample, study.seed)
    if isinstance(target, Amount | Continuous):
        given[study.target] = scale_role(study.target, target, bool(open_to_choice))
    return sample.with_target(target)


def _read(data: Source | None, study: Study) -> Table:
    labels = [study.target] if (study.order or study.positive) and not study.event else []
    group = [study.group] if study.group and study.group != study.time else []
    lenient = [*study.drop, *study.categorical, *group, *labels, *([study.event] if study.event else [])]
    numeric = [study.time, study.weight, study.event and study.target, *study.cyclical, *study.special]
    numeric += [study.exposure, study.start]
    rules = Rules(
        lenient,
        study.categorical,
        [name for name in numeric if name],
        study.missing,
        # The user's model may tell Yes from yes.
        verbatim=study.model is not None,
        outcomes=[name for name in (study.target, study.event, study.group) if name],
    )
    return read(fetch(study, rules) if data is None or isinstance(data, str | Path) else data, rules)


def _with_value_labels(study: Study, codes: dict[str, str]) -> Study:
    """The outcome's levels may be named by their codes, and of 0 and 1 the event is still 1."""
    said = study.order or study.censored or study.exposure or study.link != "auto"
    flag = study.event and (named_as_censoring(study.event) or plainly_censored(list(codes.values())))
    usual = "1" if codes.keys() == {"0", "1"} and not said and not flag else None
    positive = usual if study.positive is None else study.positive
    codes = {code: label for code, label in codes.items() if code not in codes.values()}
    named = {key: [codes.get(level, level) for level in getattr(study, key)] for key in ("order", "censored")}
    return study.model_copy(update={"positive": codes.get(positive or "", positive)} | named)


def _resolve(study: Study, columns: list[str]) -> Study:
    """The study with each column named as in the table, and no column in two roles that clash."""
    single = {key: match_name(name, columns) for key in _SINGLE if (name := getattr(study, key)) is not None}
    lists = {
        key: match_names(getattr(study, key), columns) for key in ("drop", "keep", "categorical", "modifiers")
    }
    maps = {
        key: {match_name(name, columns): value for name, value in getattr(study, key).items()}
        for key in ("cyclical", "special", "monotone")
    }
    uses = {key: [name] for key, name in single.items()} | lists | maps
    compatible = [{"group", "time"}, {"keep", "categorical"}, {"keep", "cyclical", "special"}]
    compatible += [{"group", "drop"}, {"time", "drop"}, {"weight", "drop"}, {"target", "categorical"}]
    compatible += [{"group", "keep", "categorical"}, {"time", "keep"}, {"weight", "keep"}]
    for name in columns:
        keys = [key for key, names in uses.items() if name in names]
        # A question or a constraint makes a column a feature, as --keep does.
        roles = {"keep" if key in _ASKED else key for key in keys}
        if len(roles) > 1 and not any(roles <= allowed for allowed in compatible):
            raise InputError(f"Column {name!r} is in {' and '.join(f'--{key}' for key in keys)}. Choose one.")
    if treatment := single.get("treatment"):
        lists["keep"] = list(dict.fromkeys([*lists["keep"], treatment]))
    study = study.model_copy(update=single | lists | maps)
    return study.model_copy(update={"name": study_name(study)})


def _asked(study: Study) -> set[str]:
    """The columns that the study names as features."""
    return {
        *study.keep,
        *study.categorical,
        *study.cyclical,
        *study.special,
        *study.modifiers,
        *study.monotone,
    }


def _assign(
    table: pd.DataFrame, study: Study, given: Roles, limits: dict[str, tuple[float, ...]]
) -> tuple[list[Feature], list[pd.Series]]:
    """The features, and the columns set aside that might tie rows together. Fills in `given`."""
    asked = _asked(study)
    design = {
        study.weight: ("weight", "sampling weights"),
        study.time: ("time", _BY_TIME),
        study.group: ("group", "rows with one value stay on one side of every split"),
    }
    if study.group and study.group == study.time:
        design[study.time] = ("group and time", _BY_TIME)
    elif study.group and study.time:
        design[study.time] = ("time", "groups are split in the order of their first time")
    features, spare = [], []
    for name in (str(name) for name in table.columns if name not in given):
        column = table[name]
        if name in design and name not in study.keep:
            given[name] = ColumnRole(name, *design[name])
        elif reason := "in --drop" if name in study.drop else roles.unusable(column):
            given[name] = ColumnRole(name, roles.ASIDE, reason)
        elif name not in asked and (reason := roles.unsuitable(column)):
            given[name] = ColumnRole(name, roles.ASIDE, reason)
            spare += [] if reason == "free text" else [column]
        else:
            feature = roles.as_feature(
                column,
                categorical=name in study.categorical,
                period=study.cyclical.get(name),
                special=[
                    *study.special.get(name, []),
                    *(c for c in limits.get(name, ()) if (column == c).any()),
                ],
            )
            features.append(feature)
            given[name] = roles.feature_role(feature, column)
            if name in design:
                given[name] = replace(given[name], role=f"{given[name].role} and {design[name][0]}")
    if not features:
        aside = [f"{role.name!r} ({role.reason})" for role in given.values() if role.role == roles.ASIDE]
        why = f" These were set aside: {', '.join(aside[:8])}." if aside else ""
        raise InputError(
            f"No column is left to explain the target with.{why} Add one, or name one in --keep."
        )
    return features, spare


def _groups(
    table: pd.DataFrame, study: Study, features: list[Feature], spare: list[pd.Series], given: Roles
) -> np.ndarray | None:
    """Codes of the rows that belong together. The column that shows it gets its role in `given`."""
    if study.group:
        return rows.groups(table[study.group])
    # Where there is a time, it already stands for any date.
    column = roles.repeated_identifier([c for c in spare if not study.time or roles.named_as_identifier(c)])
    named = column is not None and roles.named_as_identifier(column)
    if study.start and not named:
        if name := intervals.subject(table.drop(columns=study.drop), study.start, study.target):
            return _grouped_by(table, name, study, given)
        if (chains := intervals.chained(table[study.start], table[study.target])) is not None:
            why = "; a row that starts where the row above it stops is the same subject"
            given[study.start] = replace(given[study.start], reason=given[study.start].reason + why)
            return chains
    if column is None or not (named or given[str(column.name)].reason == roles.IDENTIFIER):
        names = [feature.name for feature in features]
        free = [name for name in names if name not in _asked(study)]
        if (hidden := identifiers.by_structure(table[names], free)) is not None:
            column = hidden
    return None if column is None else _grouped_by(table, str(column.name), study, given)


def _grouped_by(table: pd.DataFrame, name: str, study: Study, given: Roles) -> np.ndarray:
    column = table[name]
    if (
        study.time
        and not study.start
        and table[study.time].groupby(column, observed=True).nunique().max() > 1
    ):
        raise InputError(
            f"{column.name!r} looks like an identifier whose rows a split by time would part. Name it in "
            "--group to keep them together, or in --drop to split by time alone."
        )
    reason = f"its {column.nunique():,} values repeat, so their rows stay together (--drop ignores it)"
    stays = given[name].role != roles.ASIDE and (name in _asked(study) or not identifiers.coded(column))
    given[name] = ColumnRole(name, f"{given[name].role} and group" if stays else "group", reason)
    return roles.group_codes(column)


def _without_leaks(sample: Sample, study: Study, given: Roles) -> tuple[Sample, list[Finding]]:
    findings = []
    for leak in find_leaks(sample, study.seed):
        aside = [name for name in leak.features if name not in study.keep]
        for name in aside:
            given[name] = ColumnRole(
                name, roles.ASIDE, f"leakage: {leak.reason[:-1]} (--keep uses it anyway)"
            )
        findings.append(replace(leak, details=leak.details | {"set_aside": aside}))
    left = [j for j, name in enumerate(sample.names) if given[name].role != roles.ASIDE]
    if not left:
        raise InputError(
            f"Every feature gives away the target: {findings[0].reason} Name them in --keep if that is meant."
        )
    return (sample.select(left) if len(left) < len(sample.names) else sample), findings


def _with_copies_grouped(sample: Sample, leaks: set[str], notes: list[str]) -> Sample:
    # A leak that was kept would let the outcome decide the split.
    columns = [j for j, name in enumerate(sample.names) if name not in leaks]
    if sample.groups is not None or not columns:
        return sample
    X = sample.X[:, columns] if len(columns) < len(sample.names) else sample.X
    categorical = [sample.features[j].categorical for j in columns]
    if sample.time is not None:
        X, categorical = np.column_stack([sample.time, X]), [False, *categorical]
    if (groups := duplicate_groups(X, np.array(categorical))) is None:
        return sample
    notes.append(
        f"{len(sample) - groups.max() - 1:,} rows repeat another row's features, far more than chance would "
        "give. Each stays with its copies in every split and test."
    )
    return replace(sample, groups=groups)


def _overlap_notes(sample: Sample, train: Sample, test: Sample) -> list[str]:
    if late := len(sample) - len(train) - len(test):
        return [
            f"In the models' scores, {late:,} rows are on neither side: their groups train, and they are "
            "later than the first row that is scored."
        ]
    if train.time is not None and test.time is not None and train.time.max() > test.time.min():
        return [
            "The groups live through the same period, so splits are by group alone. Tests allow for both."
        ]
    return []


def _digest(sample: Sample) -> str:
    """Of everything that the stages can see, and so the same however the table was stored."""
    labels, outcome = sample.target.content()
    digest = hashlib.sha256(repr((sample.features, sample.target.kind, labels)).encode())
    design = [*outcome, sample.weights, sample.groups, sample.time]
    for values in [*sample.X.T, *design]:
        # NaN and zero each have more than one pattern of bits.
        digest.update(b"-" if values is None else np.where(np.isnan(values), np.inf, values + 0.0).tobytes())
    return digest.hexdigest()
