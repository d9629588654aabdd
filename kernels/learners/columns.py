"""Where each column of a user's model comes from: a feature of the sample, or an indicator of one level."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..errors import InputError, unknown_name
from ..sample import Sample
from ..sample.features import Feature

_ABSENT = np.inf


class Source(NamedTuple):
    """The feature at `position` or, with a `level`, the indicator of that encoded value (NaN for missing)."""

    position: int
    level: float | None = None

    def of(self, x: np.ndarray) -> np.ndarray:
        """The model's column, from the feature's."""
        if self.level is None:
            return x
        return 1.0 * (np.isnan(x) if np.isnan(self.level) else x == self.level)


def spellings(name: str) -> tuple[str, str]:
    """LightGBM stores a space in a name as an underscore."""
    return name, name.replace(" ", "_")


def sources_of(names: Sequence[str] | None, count: int, sample: Sample) -> list[Source]:
    """A source for each of a model's columns: by name, or in order if the model has no names."""
    if names is None:
        if count != len(sample.features):
            raise InputError(
                f"The model has {count} unnamed columns, and the audit has {len(sample.features)} features. "
                "Train it on a DataFrame, or use --drop and --keep to leave just its columns, in order."
            )
        return [Source(j) for j in range(count)]
    found = known_sources(names, sample)
    for name in names:
        if name not in found:
            raise absent_column(name, sample)
    return [found[name] for name in names]


def feature_of(name: str, sample: Sample) -> int | None:
    """The position of the feature that a model's column is, or of the category that it is a dummy of."""
    place = _places(sample)
    owners = [
        own for own, j in place.items() if sample.features[j].categorical and name.startswith(f"{own}_")
    ]
    return place.get(name, place[max(owners, key=len)] if owners else None)


def _places(sample: Sample) -> dict[str, int]:
    stored = {spellings(name)[1]: j for j, name in enumerate(sample.names)}
    return stored | {name: j for j, name in enumerate(sample.names)}


def absent_column(name: str, sample: Sample) -> InputError:
    return InputError(
        f"The model does not match the table. {unknown_name('feature', name, sample.names)} "
        "If the column was set aside, name it in --keep."
    )


def known_sources(names: Sequence[str], sample: Sample) -> dict[str, Source]:
    """The names that are features, or that `pandas.get_dummies` makes of one, such as `job_clerk`."""
    place = _places(sample)
    found = {name: Source(place[name.strip()]) for name in names if name.strip() in place}
    whole = {source.position for source in found.values()}
    for name in (name for name in names if name not in found):
        readings = [
            (level != _ABSENT, len(prefix), Source(j, level))
            for prefix, j in place.items()
            if name.startswith(f"{prefix}_")
            and (level := _level(sample.features[j], name[len(prefix) + 1 :], j in whole)) is not None
        ]
        if readings:
            found[name] = max(readings)[2]
    for j in {source.position for source in found.values() if source.level == _ABSENT}:
        _check_spelling(sample.features[j], {n: s.level for n, s in found.items() if s.position == j})
    return found


def _level(feature: Feature, text: str, also_whole: bool) -> float | None:
    """The encoded value that a dummy's suffix names."""
    codes = {spellings(level)[1]: code for code, level in enumerate(feature.levels)}
    codes |= {level: code for code, level in enumerate(feature.levels)}
    for spelling in (text, text.removesuffix(".0"), text.strip("_ ")):
        if spelling in codes:
            return float(codes[spelling])
    if text in ("nan", "<NA>"):
        return np.nan
    if also_whole:
        return None
    if feature.categorical:
        return _ABSENT
    with suppress(ValueError):
        return float(text) if np.isfinite(float(text)) else None
    return None


def _check_spelling(feature: Feature, dummies: dict[str, float | None]) -> None:
    """A table may lack a level of the model's. If it has others instead, they may be the same, respelt.

    `drop_first` leaves the first level without a dummy.
    """
    lacking = [name for name, level in dummies.items() if level == _ABSENT]
    others = [level for code, level in enumerate(feature.levels) if code not in dummies.values()]
    dropped = others == [min(feature.levels)] and not any(
        name.casefold().endswith(f"_{others[0].casefold()}") for name in lacking
    )
    if len(lacking) == len(dummies) or (others and not dropped):
        raise InputError(
            f"The model's column {lacking[0]!r} is no level of {feature.name!r} in the table. Spell them as "
            "it was trained. If it is a column of its own that was set aside, name it in --keep.",
            f"The model knows other levels of {feature.name!r} than the table.",
        )
