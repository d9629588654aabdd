"""Which formula captures a pair? One holds with a lower bound on its share of the pair's gain."""

from collections.abc import Iterable

from ...kernels.errors import InputError
from ...kernels.findings import StageResult
from ...kernels.representations.audit import FormulaPlan, Names, summarise
from ...kernels.representations.criteria import criterion_of
from ...kernels.representations.formulas import Formula, usual_formulas
from ...kernels.representations.protocol import Protocol, Refutation
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks.stages import representations as tasks
from ..context import Context
from ..study import Study
from . import stage

NEEDS = ("interactions",)

_PAIRS = {"quick": 3, "standard": 6, "thorough": 20}


def check(study: Study, train: Sample) -> None:
    _protocol(study)
    _own_formulas(study, train)
    if (placebos := study.representations.placebos) and (placebos + 1) * study.alpha < 1:
        raise InputError(
            f"With {placebos} placebos no formula can pass at alpha {study.alpha}. Leave it out."
        )


@stage
def run(context: Context) -> StageResult:
    study, options, protocol = context.study, context.study.representations, _protocol(context.study)
    earlier = context.results["interactions"]
    holding = [(finding.features[0], finding.features[1]) for finding in earlier.holding()]
    outcome, tests = context.outcome
    plan = _plan(study, context.sample(), holding, [*map(tests.named, tests.entered)])
    if not plan.formulas:
        why = "No usual formula applies to pairs with a category or a cycle." if holding else "No pair holds."
        return StageResult("representations", skipped=why)

    examined = fanout.run(tasks.examine_formulas, "formulas", outcome=outcome, plan=plan, protocol=protocol)
    result = summarise(plan, examined, holding, protocol, options.least_share)
    result.settings = {"least_share": options.least_share}
    result.notes = list(_notes(plan, holding))
    return result


def _protocol(study: Study) -> Protocol:
    options = study.representations
    refutation = Refutation(options.placebos, options.subsamples, options.stability)
    criteria = [*map(criterion_of, options.criteria)]
    return Protocol(criteria, study.alpha, options.correction, options.scope, refutation, study.seed)


def _plan(study: Study, sample: Sample, holding: list[Names], entered: list[Names]) -> FormulaPlan:
    own = _own_formulas(study, sample)
    engineered = _engineered(own)
    usual = {
        (a, b): usual_formulas(sample, (sample.index(a), sample.index(b)))
        for a, b in [*holding, *own]
        if not {a, b} & {*engineered}
    }
    most = study.representations.most_pairs or _PAIRS[study.effort]
    chosen = [*[names for names in holding if usual.get(names)][:most], *own]
    taken = {formula.name for formulas in own.values() for formula in formulas}
    formulas = {
        names: [f for f in usual[names] if f.name not in taken] + own.get(names, []) for names in chosen
    }
    return FormulaPlan(formulas, entered, engineered)


def _own_formulas(study: Study, sample: Sample) -> dict[Names, list[Formula]]:
    found: dict[Names, list[Formula]] = {}
    for given in study.representations.formulas:
        whole_name = given.formula in sample.names
        formula = (
            Formula(given.name or given.formula, "{0}", (given.formula,))
            if whole_name
            else Formula.parse(given.formula, given.name)
        )
        for name in formula.columns:
            if len(sample.features[sample.index(name)].levels) > 2:
                raise InputError(
                    f"The formula {formula.name!r} takes {name!r} as a number, but it is a category."
                )
        places = sorted({sample.index(name) for name in given.pair or formula.columns})
        if len(places) != 2:
            raise InputError(f"Say which two features the formula {formula.name!r} stands for, in `pair`.")
        others = found.setdefault((sample.names[places[0]], sample.names[places[1]]), [])
        if formula.name in [other.name for other in others]:
            raise InputError(f"Two formulas of one pair are named {formula.name!r}. Rename one.")
        others.append(formula)
    for name in sorted({name for names in found for name in names} & {*_engineered(found)}):
        raise InputError(f"{name!r} is a candidate for one pair and a member of another. Choose one.")
    return found


def _engineered(own: dict[Names, list[Formula]]) -> tuple[str, ...]:
    used = {
        name for names, formulas in own.items() for f in formulas for name in f.columns if name not in names
    }
    return tuple(sorted(used))


def _notes(plan: FormulaPlan, holding: list[Names]) -> Iterable[str]:
    if left := [names for names in holding if names not in plan.formulas]:
        yield (
            f"No formula was tried for {len(left)} of the {len(holding)} pairs that hold: only the largest "
            "are examined, and no usual formula applies to a category or a cycle."
        )
    if plan.engineered:
        yield f"The base model leaves out the columns that are candidates: {', '.join(plan.engineered)}."
