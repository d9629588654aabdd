"""A tree of regions as plain data: it prints, saves as JSON and applies to new rows."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..sample.features import Feature, as_frame, encode
from .rules import Column, Condition, Rule, narrowed, parse
from .space import ScoreFn, Space, rows_in

_FORMAT = 1


@dataclass(frozen=True)
class Region:
    """`rule` is whole, and `split_on` names the feature that its own children differ in.

    `share` is of all rows, by weight. `reason` says why a leaf was not split.
    """

    rule: Rule
    heterogeneity: float
    rows: int
    share: float
    depth: int = 0
    parent: int | None = None
    split_on: str | None = None
    reason: str = ""


@dataclass(frozen=True)
class Partition:
    """The regions of one feature, each after its parent. `columns` describes the features in the rules."""

    feature: str
    regions: tuple[Region, ...]
    columns: dict[str, Column]

    @classmethod
    def root(cls, space: Space, score_fn: ScoreFn) -> Self:
        """All rows as one region."""
        whole = Region((), score_of(score_fn, np.ones(len(space), dtype=bool)), len(space), 1.0)
        return cls(space.names[space.feature], (whole,), {})

    @classmethod
    def from_rules(cls, space: Space, score_fn: ScoreFn, rules: Sequence[Rule | str]) -> Self:
        """The root with these leaves, which must hold every row once."""
        features = dict(zip(space.names, space.features, strict=True))
        read = [parse(rule, features) if isinstance(rule, str) else rule for rule in rules]
        counts = np.sum([np.zeros(len(space), dtype=int), *map(space.mask, read)], axis=0)
        if (counts != 1).any():
            raise InputError(
                f"Every row must meet one rule, but {(counts == 0).sum()} meet none and {(counts > 1).sum()} "
                "meet several. For missing values, end a condition with 'or missing'."
            )
        return cls.root(space, score_fn).split(0, read, space, score_fn)

    def split(self, index: int, children: Sequence[Rule], space: Space, score_fn: ScoreFn) -> Self:
        """With a leaf divided. Each child is given by what it adds to the leaf's rule."""
        parent, added = self.regions[index], []
        for conditions in children:
            rule = parent.rule
            for condition in conditions:
                rule = narrowed(rule, condition)
            mask = space.mask(rule)
            share = float(space.weights @ mask / len(space))
            added.append(
                Region(rule, score_of(score_fn, mask), int(mask.sum()), share, parent.depth + 1, index)
            )
        names = list(dict.fromkeys(condition.feature for child in children for condition in child))
        grown = self._with(index, split_on=names[0] if len(names) == 1 else None, reason="")
        columns = self.columns | {name: space.column(name) for name in names if name not in self.columns}
        return replace(grown, regions=(*grown.regions, *added), columns=columns)

    def stopped(self, index: int, reason: str) -> Self:
        return self._with(index, reason=reason)

    def pruned(self, kept: Collection[int], reason: str) -> Self:
        """With only the splits of the regions in `kept`, as far as their parents' are kept too."""
        place, regions = {}, []
        for index, region in enumerate(self.regions):
            if region.parent is None or (region.parent in place and region.parent in kept):
                place[index] = len(regions)
                cut = index not in kept and self.children(index)
                own = replace(region, split_on=None, reason=reason) if cut else region
                regions.append(replace(own, parent=place.get(region.parent)))
        used = {condition.feature for region in regions for condition in region.rule}
        return replace(
            self, regions=tuple(regions), columns={n: c for n, c in self.columns.items() if n in used}
        )

    def children(self, index: int) -> list[int]:
        return [at for at, region in enumerate(self.regions) if region.parent == index]

    def walk(self, index: int = 0) -> Iterator[int]:
        """The regions' indices, depth first."""
        yield index
        for child in self.children(index):
            yield from self.walk(child)

    @property
    def leaves(self) -> list[Region]:
        return [self.regions[index] for index in self.walk() if not self.children(index)]

    @property
    def rules(self) -> list[str]:
        """Each leaf's rule as text."""
        return [self.text(leaf.rule) for leaf in self.leaves]

    @property
    def split_features(self) -> list[str]:
        return list(dict.fromkeys(condition.feature for region in self.regions for condition in region.rule))

    @property
    def reason(self) -> str:
        """Why the root stands alone, if it does."""
        return self.regions[0].reason

    @property
    def heterogeneity_by_depth(self) -> list[float]:
        """The weighted mean over the leaves, were the tree cut at depth 0, 1 and so on."""
        leaves = self.leaves
        return [
            sum(
                r.share * r.heterogeneity
                for r in self.regions
                if r.depth == depth or (r.depth < depth and r in leaves)
            )
            for depth in range(max(leaf.depth for leaf in leaves) + 1)
        ]

    @property
    def drop(self) -> float:
        """The share of the root's heterogeneity that the leaves are rid of."""
        levels = self.heterogeneity_by_depth
        return 1 - levels[-1] / levels[0] if levels[0] > 0 else 0.0

    def text(self, rule: Rule) -> str:
        return " and ".join(self.columns[c.feature].text(c) for c in rule) or "all rows"

    def own_text(self, index: int) -> str:
        """What a region adds to its parent."""
        region = self.regions[index]
        known = () if region.parent is None else self.regions[region.parent].rule
        return self.text(tuple(condition for condition in region.rule if condition not in known))

    def apply(self, X: Any) -> np.ndarray:
        """(rows,) each row's place in `leaves`, or -1 if it meets no rule. A new level counts as missing."""
        names = list(self.columns)
        encoded = encode(as_frame(X), [column.feature for column in self.columns.values()])
        place = np.full(len(encoded), -1)
        for at, leaf in enumerate(self.leaves):
            place[rows_in(leaf.rule, encoded, names)] = at
        return place

    def conditions(self, rule: Rule) -> list[dict[str, Any]]:
        return [condition.to_dict(self.columns[condition.feature].feature) for condition in rule]

    def to_dict(self) -> dict[str, Any]:
        regions = [
            asdict(region)
            | {"rule": self.conditions(region.rule), "text": self.text(region.rule)}
            | ({"heterogeneity": None} if np.isnan(region.heterogeneity) else {})
            for region in self.regions
        ]
        columns = [asdict(column) for column in self.columns.values()]
        return {"format": _FORMAT, "feature": self.feature, "regions": regions, "columns": columns}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            given = json.loads(text)
            if given["format"] != _FORMAT:
                raise ValueError(f"its format is {given['format']}, and this release reads {_FORMAT}")
            columns = {}
            for column in given["columns"]:
                fields: Any = {
                    key: tuple(v) if isinstance(v, list) else v for key, v in column["feature"].items()
                }
                columns[fields["name"]] = Column(
                    Feature(**fields), tuple(column["values"]), column["gaps"], column.get("pooled", False)
                )
            regions = []
            for region in given["regions"]:
                rule = tuple(Condition.from_dict(c, columns[c["feature"]].feature) for c in region["rule"])
                score = np.nan if region["heterogeneity"] is None else region["heterogeneity"]
                del region["text"]
                regions.append(Region(**region | {"rule": rule, "heterogeneity": score}))
            return cls(given["feature"], tuple(regions), columns)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"This is not a partition as `to_json` writes it: {error}") from error

    def __str__(self) -> str:
        lines = list(self._lines(0, "", ""))
        if self.reason:
            return f"{lines[0]}\n{self.reason}"
        steps = " → ".join(f"{level:.3g}" for level in self.heterogeneity_by_depth)
        return "\n".join([*lines, f"Heterogeneity by depth: {steps}"])

    def _lines(self, index: int, branch: str, stem: str) -> Iterator[str]:
        region, children = self.regions[index], self.children(index)
        name = self.own_text(index) if index else self.feature
        yield f"{branch}{name}  [heterogeneity {region.heterogeneity:.3g}, {region.rows:,} rows]"
        for child in children:
            fork, under = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
            yield from self._lines(child, stem + fork, stem + under)

    def _with(self, index: int, **changes: Any) -> Self:
        regions = list(self.regions)
        regions[index] = replace(regions[index], **changes)
        return replace(self, regions=tuple(regions))


def score_of(score_fn: ScoreFn, mask: np.ndarray) -> float:
    """NaN where the region cannot be scored."""
    try:
        score = float(score_fn(mask))
    except InputError:
        raise
    except ValueError:
        return np.nan
    return score if np.isfinite(score) else np.nan
