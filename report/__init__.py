"""Findings to one HTML page and its figures. Importing this loads neither matplotlib nor Jinja."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..kernels.findings import AuditResult
    from ..kernels.validation.checks import ValidationResult

__all__ = ["Report", "render", "render_validation"]


@dataclass(frozen=True)
class Report:
    """`html` needs no network and no script. `figures` holds its SVG files, by stage and file name."""

    html: str
    figures: dict[str, dict[str, bytes]]


def render(result: "AuditResult", drawn: dict[str, dict[str, bytes]] | None = None) -> Report:
    """`drawn` are the `figures` of an earlier report on the same stages' results."""
    from .page import build

    return Report(*build(result, drawn or {}))


def render_validation(result: "ValidationResult") -> Report:
    from .validation import build

    return Report(*build(result))
