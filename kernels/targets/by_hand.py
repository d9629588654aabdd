"""Each link in words, for a reader who works out a forecast from the printed model."""

from typing import NamedTuple

import numpy as np

from .amount import Mean
from .binary import Chance
from .continuous import Value
from .grades import Grades
from .link import Link
from .risk import Risk

_CHANCE = "1 / (1 + exp(−S))"
_FALLING = "A grade's chance is the chance of being above the grade before it, less that of being above it."
_DECOMPOSED = {
    "one-vs-following": f"Each S gives a chance of being above a grade, {_CHANCE}. Sort those so that they "
    f"fall. {_FALLING}",
    "continuation-ratio": f"Each S gives a chance of going beyond a grade, {_CHANCE}. Multiply those up to "
    f"a grade, for the chance of being above it. {_FALLING}",
    "one-vs-next": "Give the lowest grade a weight of 1, and each further grade the weight of the one before "
    "it times exp(S). A grade's chance is its share of the weights.",
}


class ByHand(NamedTuple):
    """A name for each sum, the `rule` from the sums S to the forecast, and any constants that it reads.

    `constants` has a value at each of `at`, which are values of `over`.
    """

    sums: list[str]
    rule: str
    over: str = ""
    at: tuple[str, ...] = ()
    constants: dict[str, np.ndarray] | None = None


def by_hand(link: Link, target: str) -> ByHand:
    """How `link` turns a model's sums into its forecast of `target`."""
    match link:
        case Value():
            return ByHand(["S"], f"The predicted {target} is S.")
        case Chance():
            return ByHand(["S"], f"The probability that {target} is {link.labels[1]} is {_CHANCE}.")
        case Mean():
            times = f" times {link.exposure}" if link.exposure else ""
            return ByHand(["S"], f"The predicted {target} is exp(S){times}.")
        case Grades(decomposition=str(decomposition)):
            return ByHand(link.questions, _DECOMPOSED[decomposition])
        case Grades():
            rule = f"The chance of being above a grade is 1 / (1 + exp(cut − S)), with its cut. {_FALLING}"
            grades = tuple(link.labels[grade] for grade in link.present[:-1])
            return ByHand(["S"], rule, "grade", grades, {"cut": np.array(link.cuts)})
        case Risk() if len(link.log_hazards) > 1:
            return _competing(link, target)
        case Risk():
            rule = f"1 − exp(−{np.exp(link.log_hazard):.4g} × exp(S))"
            return ByHand(["S"], f"The risk of the event by {target} = {link.horizon:g} is {rule}.")
    return ByHand(link.questions or ["S"], "")


def _competing(link: Risk, target: str) -> ByHand:
    ends = np.unique(np.minimum(link.times, link.horizon))
    a, b = np.diff([np.interp(ends, link.times, np.exp(own)) for own in link.log_hazards], prepend=0)
    kept = a + b > 1e-12
    rule = (
        "In each period the hazards are A = a × exp(S of the event) and B = b × exp(S of competing events). "
        "Of those still at risk, 1 − exp(−A − B) leave, and A / (A + B) of them have the event. The risk by "
        f"{target} = {link.horizon:g} is the total over the periods."
    )
    times = tuple(f"{end:g}" for end in ends[kept])
    return ByHand(["event", "competing"], rule, "period up to", times, {"a": a[kept], "b": b[kept]})
