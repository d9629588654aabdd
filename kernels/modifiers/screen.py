"""Which features modify the treatment's effect? The products with the treatment are a family of their own.

A modifier's p-value is the largest of its test beside the model's other terms and of its challenges (an
intersection-union test). Holm's method then spends the whole of alpha on those.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..inference.challenge import CHALLENGE_SHARE, Challenger, Claim
from ..inference.multiplicity import holm, simes
from ..inference.score_test import Combined, ScoreTest
from ..inference.status import Evidence, Status
from ..model.outcome import OutcomeModel
from ..model.term import Subset

# Of a modifier's level: for the plain product, which is the question usually meant, and for any shape.
_SHARES = (0.7, 0.3)


def screen_modifiers(
    model: OutcomeModel, treatment: int, modifiers: Sequence[int], alpha: float
) -> dict[int, Evidence]:
    """Tests the treatment's product with each modifier, on the link scale.

    Parameters
    ----------
    model : OutcomeModel
        With the pairs that the outcome needs.
    treatment, modifiers
        Indices of the model's features.
    alpha : float
        The most that the chance of any false pass may be.

    Returns
    -------
    dict
        The evidence on each modifier.
    """
    pairs: list[Subset] = [tuple(sorted((treatment, j))) for j in modifiers]
    alone = _tests(model.without(*pairs), treatment, pairs)
    model, tests = _stepwise(model, treatment, pairs, alpha)
    entered, challenger = [pair for pair in pairs if pair in model.terms], Challenger(model, alpha)
    # Holm's method counts the candidates below, so the challenges must not count them as well.
    challenges = {
        pair: challenger.term(pair, Claim.of(model, pair, tests[pair]), round(1 / CHALLENGE_SHARE))
        for pair in entered
    }
    adjusted = holm([max(tests[p].p_value, challenges[p].p_value if p in entered else 0) for p in pairs])
    unchallenged, suggested = (holm([own[pair].p_value for pair in pairs]) for own in (tests, alone))

    found = {}
    for at, pair in enumerate(pairs):
        own = Evidence(Status.ABSENT, tests[pair].p_value, float(adjusted[at]))
        if pair in entered:
            p_challenge, status, rival, stand_ins = challenges[pair]
            own = replace(own, p_challenge=p_challenge)
            if adjusted[at] <= alpha:
                own = replace(own, status=Status.PASSES, stand_ins=stand_ins)
            elif p_challenge > tests[pair].p_value and unchallenged[at] <= alpha:
                own = replace(own, status=status, rival=rival)
            elif suggested[at] <= alpha:
                own = replace(own, status=Status.AMBIGUOUS, rival=_nearest(model, pair))
        elif adjusted[at] <= alpha:
            own = Evidence(Status.CROWDED, own.p_value)
        elif suggested[at] <= alpha:
            rival = _nearest(model, pair)
            own = replace(own, status=Status.COPY if rival and model.swaps(pair, rival) else Status.EXPLAINED)
            own = replace(own, rival=rival)
        found[pair] = own
    for pair in entered:
        if found[pair].status is Status.AMBIGUOUS and (twin := found[pair].rival) in set(pairs) - {*entered}:
            found[twin] = replace(found[twin], status=Status.AMBIGUOUS, rival=pair)
    return dict(zip(modifiers, found.values(), strict=True))


def _nearest(model: OutcomeModel, pair: Subset) -> Subset | None:
    return next(iter(model.alike(pair, [term for term in model.terms if term != pair], 0.1)), None)


def _stepwise(
    model: OutcomeModel, treatment: int, pairs: list[Subset], alpha: float
) -> tuple[OutcomeModel, dict[Subset, Combined]]:
    """The model with the modifiers that pass Holm's steps, and each pair's test beside its other terms.

    A pair that later ones make redundant leaves for good, so that it does not weaken their tests.
    """
    removed = set()
    while True:
        inside = [pair for pair in pairs if pair in model.terms]
        outside = [pair for pair in pairs if pair not in inside]
        tests = _tests(model, treatment, outside)
        for pair in inside:
            tests |= _tests(model.without(pair), treatment, [pair])
        waiting = [p for p in outside if p not in removed and tests[p].p_value * len(outside) <= alpha]
        if redundant := [pair for pair in inside if tests[pair].p_value > alpha]:
            removed.add(weakest := max(redundant, key=lambda pair: tests[pair].p_value))
            model = model.without(weakest)
        elif waiting:
            model = model.with_terms([max(waiting, key=lambda pair: tests[pair].evidence)])
        else:
            return model, tests


def _tests(model: OutcomeModel, treatment: int, pairs: list[Subset]) -> dict[Subset, Combined]:
    """Without the directions that ask how the rows whose treatment is missing differ from the others."""
    sample, test, found = model.sample, ScoreTest(model.fit), {}
    unknown = ~sample.features[treatment].on_line(sample.X[:, treatment])
    for pair in pairs:
        columns, tests = model.directions(pair)
        tests = {name: [k for k in own if not columns[unknown, k].any()] for name, own in tests.items()}
        (scores,) = test.scores([columns])
        every, trend = scores.combined(tests), scores.test(tests.get("trend", []))
        found[pair] = every._replace(p_value=simes([trend.p_value, every.p_value], _SHARES))
    return found
