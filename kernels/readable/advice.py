"""What the verdicts ask of the readable model."""

from collections.abc import Collection, Iterable, Sequence

from ..findings import Finding
from ..pairs.screen import screen
from ..recommend.confirm import confirm_in
from ..recommend.verdicts import curve_findings, exclusion_findings
from ..sample import Sample
from .plan import Advice


def _holding(findings: Iterable[Finding], kind: str) -> list[tuple[str, ...]]:
    return [finding.features for finding in findings if finding.kind == kind and finding.verdict == "holds"]


def advice_from(findings: Sequence[Finding]) -> Advice:
    """Only what holds. The findings list the largest pairs first."""
    excluded, curved = (
        [own[0] for own in _holding(findings, kind)] for kind in ("exclusion", "nonlinearity")
    )
    pairs = [(own[0], own[1]) for own in _holding(findings, "interaction")]
    return Advice(tuple(excluded), tuple(curved), tuple(pairs))


def advice_on(sample: Sample, alpha: float, margin: float | None, keep: Collection[str]) -> Advice:
    """The verdicts, reached afresh on these rows. Without an exclusion `margin`, only those on pairs."""
    model, tests = screen(sample, alpha)
    pairs = tuple(tests.named(own) for own in tests.entered if tests.evidence[own].status.verdict == "holds")
    if margin is None:
        return Advice(pairs=pairs)
    found = confirm_in(model, alpha, margin=margin, keep=keep, check=tests.proportionality)
    own = advice_from([*curve_findings(found, ()), *exclusion_findings(found, (), pairs)])
    return Advice(own.exclusion, own.nonlinear, pairs)
