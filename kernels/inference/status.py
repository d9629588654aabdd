"""What became of a candidate. Its verdict and its sentence follow from its status, and from nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from ..findings import Finding, Kind, Verdict

_NOUNS: dict[Kind, str] = {"interaction": "pair", "nonlinearity": "curve", "subset": "combination"}


class Status(StrEnum):
    """The value is what tables and findings.json show. A sentence's fields are filled in by the finding."""

    verdict: Verdict
    sentence: str

    def __new__(cls, value: str, verdict: Verdict, sentence: str) -> Self:
        status = str.__new__(cls, value)
        status._value_, status.verdict, status.sentence = value, verdict, sentence
        return status

    PASSES = "passes", "holds", "{claim}."
    # Pairs, curves and larger combinations
    AMBIGUOUS = "ambiguous", "inconclusive", "The outcome needs this {it} or {rival}, and cannot say which."
    PAIR = "pair", "inconclusive", "The outcome needs this curve or the pair {rival}, and cannot say which."
    SHARED = "shared", "inconclusive", "The outcome needs a curve here or in a feature like it."
    NOT_PROPORTIONAL = "proportionality", "inconclusive", "{doubt}."
    DRIFT = "drift", "inconclusive", "The {it} cannot be told from a shift or a drift over time."
    BEND = "bend", "unsupported", "One bend of the link, such as a floor or a ceiling, explains this {it}."
    IMPUTES = "imputes", "unsupported", "{first} stands in where {last} is missing, which is no interaction."
    COPY = "copy", "unsupported", "It adds nothing to {rival}, for which it can stand in as a near-copy."
    CROWDED = "crowded", "inconclusive", "The {it} has support, but the search ended before its challenges."
    FEW_CLUSTERS = "few clusters", "inconclusive", "{clusters} groups or times are too few to test this {it}."
    NO_GAIN = "no gain", "inconclusive", "{claim}, but their cells do not clearly lower the held-out loss."
    CANDIDATE = "candidate", "inconclusive", "It shows in one model's SHAP values, and was not tested."
    EXPLAINED = "explained", "unsupported", "{rival} explains it: beside that the outcome does not need it."
    ABSENT = "absent", "unsupported", "The outcome does not need this {it} beside the other terms."
    # Exclusions
    KEPT = "kept", "unsupported", "It is named in --keep, so it is never excluded."
    NEEDED = "needed", "unsupported", "The outcome needs it {where}."
    PAIRED = "paired", "inconclusive", "It is part of a pair that the outcome may need."
    HINTED = "hinted", "inconclusive", "The outcome shows signs of needing it, though too weak to be sure of."
    ABSORBED = (
        "absorbed",
        "inconclusive",
        "Others stand in for it in these few groups or times, if not in new.",
    )
    TOGETHER = "together", "inconclusive", "It adds little alone, but too much with those already excluded."
    UNSEEN = "no information", "inconclusive", "{doubt}, so these rows cannot show that it is safe to drop."
    UNCERTAIN = "uncertain", "inconclusive", "{bound}."
    # Regions and formulas, which describe a pair
    PAIR_IN_DOUBT = "pair in doubt", "inconclusive", "{seen}, but the pair {pair} does not hold."
    NO_PAIR = "no pair", "unsupported", "{seen}, but the outcome does not bear that out."
    UNCONFIRMED = "unconfirmed", "inconclusive", "{seen}, but {doubt}."
    GRADUAL = "gradual", "unsupported", "{seen}, but the change is gradual: no cut adds to the smooth pair."
    OUTDONE = "outdone", "inconclusive", "{seen}, but {rival} describes the pair at least as well."
    REFUTED = "refuted", "unsupported", "{doubt}."


@dataclass(frozen=True)
class Evidence:
    """p_value: beside the model's other terms. p_challenge: the largest beside any rival.

    p_adjusted counts every candidate and every challenge. One that never faced them has none.
    rival: the features of the term that explains it, or that it cannot be told from.
    stand_ins: (feature, near-copy) where the data cannot say which of the two the finding is about.
    """

    status: Status
    p_value: float | None = None
    p_adjusted: float | None = None
    p_challenge: float | None = None
    rival: tuple[int, ...] | None = None
    stand_ins: tuple[tuple[int, int], ...] = ()

    def rival_names(self, names: Sequence[str]) -> list[str]:
        return [names[j] for j in self.rival or ()]

    def finding(
        self,
        kind: Kind,
        features: Sequence[str],
        names: Sequence[str] = (),
        effect: float | None = None,
        interval: tuple[float, float] | None = None,
        details: dict[str, Any] | None = None,
        **words: object,
    ) -> Finding:
        """`names` are the sample's features, and `words` fill in the status's sentence."""
        it, rival = _NOUNS.get(kind, kind), self.rival_names(names) or ["another term of the model"]
        usual = {
            "it": it,
            "rival": " × ".join(rival),
            "first": rival[0],
            "last": rival[-1],
            "doubt": f"The {it} fades once effects may differ over follow-up or between grades, and tied "
            "times are allowed for",
        }
        reason, numbers = self.status.sentence.format(**usual | words), (self.p_value, self.p_adjusted)
        details = {"status": self.status.value} | (details or {})
        if self.stand_ins:
            copies = {
                names[j]: [names[k] for own, k in self.stand_ins if own == j] for j, _ in self.stand_ins
            }
            told = ", and ".join(f"{' or '.join(others)} for {name}" for name, others in copies.items())
            reason, details["stand_ins"] = f"{reason[:-1]}; near-copies can stand in: {told}.", copies
        return Finding(
            kind, tuple(features), self.status.verdict, reason, effect, interval, *numbers, details
        )
