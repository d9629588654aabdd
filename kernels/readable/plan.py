"""Which terms a variant has. Nothing here looks at a row."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..errors import unknown_name

VARIANTS = ("baseline", "exclusion", "nonlinear", "interaction", "all")
HIERARCHIES = ("drop", "keep")


@dataclass(frozen=True)
class Spec:
    """A term, before any rows have placed its knots.

    A `line` is a category's levels too. A `product` multiplies the columns of its `parts`.
    """

    form: Literal["line", "curve", "square", "bins", "product"]
    features: tuple[str, ...]
    parts: tuple["Spec", ...] = ()
    starts: tuple[float, ...] = ()
    period: int | None = None
    kept: bool = False

    @property
    def key(self) -> Hashable:
        """A model has one term for each key."""
        return frozenset(self.features)


@dataclass(frozen=True)
class Advice:
    """What to drop, curve, cross and bin. `bins` has a feature's period and the starts of its bins."""

    exclusion: tuple[str, ...] = ()
    nonlinear: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()
    bins: dict[str, tuple[int, tuple[float, ...]]] = field(default_factory=dict)


class Plan(NamedTuple):
    """`skipped` lists the pairs that lost a partner to an exclusion."""

    specs: list[Spec]
    skipped: list[tuple[str, str]]


def plan(
    names: Sequence[str],
    advice: Advice,
    variant: str,
    *,
    curve: str = "spline",
    hierarchy: str = "drop",
    keep: Sequence[str] = (),
) -> Plan:
    """Main effects in the order of `names`, then pairs.

    A pair with an excluded partner is dropped, or with `hierarchy="keep"` spares that partner.
    """
    for what, value, known in [
        ("variant", variant, VARIANTS),
        ("curve", curve, ("spline", "square")),
        ("hierarchy", hierarchy, HIERARCHIES),
    ]:
        if value not in known:
            raise unknown_name(what, value, known)
    partners = [name for pair in advice.pairs for name in pair]
    for name in {*advice.exclusion, *advice.nonlinear, *advice.bins, *partners, *keep} - set(names):
        raise unknown_name("feature", name, names)

    crossed, curved = variant in ("interaction", "all"), variant in ("nonlinear", "all")
    excluded = set(advice.exclusion if variant in ("exclusion", "all") else ()) - set(keep)
    if crossed and hierarchy == "keep":
        excluded -= set(partners)
    mains = {}
    for name in (name for name in names if name not in excluded):
        if curved and name in advice.bins:
            period, starts = advice.bins[name]
            mains[name] = Spec("bins", (name,), starts=starts, period=period)
        elif curved and name in advice.nonlinear:
            mains[name] = Spec("curve" if curve == "spline" else "square", (name,))
        else:
            mains[name] = Spec("line", (name,), kept=name in keep)
    pairs, skipped = {}, []
    for a, b in advice.pairs if crossed else ():
        if excluded & {a, b}:
            skipped.append((a, b))
        else:
            pairs.setdefault(frozenset((a, b)), Spec("product", (a, b), (mains[a], mains[b])))
    return Plan([*mains.values(), *pairs.values()], skipped)
