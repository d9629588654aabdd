"""Candidate formulas for a pair, and the part of each that is not additive in the two features."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..errors import InputError, unknown_name
from ..model.algebra import whitener
from ..model.basis import basis_for
from ..model.term import Pair, main_columns
from ..sample import Sample
from ..sample.features import without_codes
from ..sample.splits import some_rows

_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.USub: np.negative, ast.UAdd: np.positive, ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
}
_FUNCTIONS = {"log": np.log, "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
_FUNCTIONS |= {"min": np.minimum, "max": np.maximum}
_ROUNDING = 1e-20
_COARSE, _FINE = 10, 40
# Four times the knots take nearly all of what a spline missed of a curve, and none of an interaction.
_MISSED_CURVE = 0.2
_JUDGED_ROWS = 15_000


@dataclass(frozen=True)
class Formula:
    """`text` is arithmetic on `columns`, with `{0}` standing for the first of them."""

    name: str
    text: str
    columns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, name: str | None = None) -> Self:
        """From text such as age * log(`net income`). It is never passed to `eval`."""
        columns: dict[str, int] = {}

        def placed(match: re.Match[str]) -> str:
            return f"{{{columns.setdefault(match[1] or match[2], len(columns))}}}"

        template = re.sub(r"`([^`]+)`|(?<![\w.])([^\W\d]\w*)\b(?!\s*\()", placed, text)
        formula = cls(name or text, template, tuple(columns))
        if not columns:
            raise InputError(f"The formula {text!r} names no column. Write it as in age * log(income).")
        formula._evaluate([np.ones(1)] * len(columns))
        return formula

    def __str__(self) -> str:
        return self._with([name if name.isidentifier() else f"`{name}`" for name in self.columns])

    def values(self, sample: Sample) -> np.ndarray:
        """(rows,), NaN where a column is missing or special, or the formula is undefined."""
        columns = [_on_line(sample, sample.index(name)) for name in self.columns]
        values = self._evaluate(columns)
        return np.where(np.isfinite(values) & ~np.isnan(columns).any(axis=0), values, np.nan)

    def _with(self, names: list[str]) -> str:
        return re.sub(r"\{(\d+)\}", lambda match: names[int(match[1])], self.text)

    def _evaluate(self, columns: list[np.ndarray]) -> np.ndarray:
        named = {f"x{at}": column for at, column in enumerate(columns)}

        def value(node: ast.AST) -> Any:
            match node:
                case ast.Constant(int(number) | float(number)):
                    return float(number)
                case ast.Name(name):
                    return named[name]
                case ast.UnaryOp(operator, operand):
                    return _OPERATORS[type(operator)](value(operand))
                case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                    return 1.0 * _OPERATORS[type(operator)](value(left), value(right))
                case ast.Call(ast.Name(name), arguments, []):
                    if name not in _FUNCTIONS:
                        raise unknown_name("function", name, _FUNCTIONS)
                    if len(arguments) == _FUNCTIONS[name].nin:
                        return _FUNCTIONS[name](*map(value, arguments))
            raise SyntaxError

        try:
            with np.errstate(all="ignore"):
                return value(ast.parse(self._with(list(named)).strip(), mode="eval").body)
        except (SyntaxError, LookupError, RecursionError, OverflowError):
            raise InputError(
                f"The formula {self.name!r} cannot be read. Use numbers, columns, + - * / ** < > and "
                f"{', '.join(_FUNCTIONS)}, and put a name that is not one word in backticks."
            ) from None


def usual_formulas(sample: Sample, pair: Pair) -> list[Formula]:
    """Those that are defined for the pair's values. A category of two levels counts as 0 and 1."""
    features = [sample.features[j] for j in pair]
    if any(feature.period or len(feature.levels) > 2 for feature in features):
        return []
    (a, b), texts = (_on_line(sample, j) for j in pair), {"product": "{0} * {1}"}
    if all(feature.kind == "number" for feature in features):
        texts |= {"ratio": "{0} / {1}"} if _divides(b) else {}
        texts |= {"inverse ratio": "{1} / {0}"} if _divides(a) else {}
        if not ((a <= 0) | (b <= 0)).any():
            texts |= {"log ratio": "log({0} / {1})", "log product": "log({0}) * log({1})"}
    if features[0].kind == features[1].kind != "category":
        texts |= {"difference": "{0} - {1}", "minimum": "min({0}, {1})", "maximum": "max({0}, {1})"}
    return [Formula(name, text, (features[0].name, features[1].name)) for name, text in texts.items()]


def joint_parts(
    sample: Sample, pair: Pair, candidates: dict[str, np.ndarray]
) -> dict[str, np.ndarray | None]:
    """Each candidate less its best additive fit in the pair's two features, or None if nothing is left.

    A row where the candidate is undefined gets 0. Shifting either feature changes no product's part.
    """
    # Whether anything is left shows in some of the rows, and the fine splines would not fit in memory on all.
    some = some_rows(len(sample), _JUDGED_ROWS, 0)
    features = [(sample.features[j], sample.X[some, j]) for j in pair]
    lines = np.nan_to_num([_on_line(sample, j) for j in pair]).T
    designs = [np.column_stack([*(np.asarray(main_columns(sample, j)) for j in pair), lines])]
    for size in (_COARSE, _FINE):
        bases = [
            basis_for(f, x, size, most_levels=4 * _FINE if f.categorical else _FINE).columns(x)
            for f, x in features
        ]
        designs.append(np.column_stack([*bases, lines[some]]))
    spans: dict[bytes, list[np.ndarray]] = {}
    parts: dict[str, np.ndarray | None] = dict.fromkeys(candidates)
    for name, values in candidates.items():
        defined = np.isfinite(values)
        if not defined[some].any() or not np.ptp(values[defined]):
            continue
        masks, judged = (defined, defined[some], defined[some]), values[some][defined[some]]
        if (key := defined.tobytes()) not in spans:
            spans[key] = [_span(design[mask]) for design, mask in zip(designs, masks, strict=True)]
        whole, *rough = spans[key]
        own = _outside(whole, values[defined] - values[defined].mean())
        # Each leftover is taken per degree of freedom, since more knots also fit by chance.
        coarse, fine = (
            np.square(_outside(span, judged - judged.mean())).sum() / max(len(span) - span.shape[1] - 1, 1)
            for span in rough
        )
        if own @ own > _ROUNDING * (values[defined] @ values[defined]) and fine >= _MISSED_CURVE * coarse:
            parts[name] = part = np.zeros(len(values))
            part[defined] = own
    return parts


def _on_line(sample: Sample, j: int) -> np.ndarray:
    return without_codes(sample.X[:, j], sample.features[j].special)


def _divides(x: np.ndarray) -> bool:
    """A divisor keeps to one side of zero. A few zeros only leave their rows undefined."""
    return not ((x < 0).any() and (x > 0).any()) and (x == 0).mean() <= 0.05


def _span(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the span of the centred ones."""
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    return columns @ whitener(columns.T @ columns, share=1e-11)


def _outside(span: np.ndarray, values: np.ndarray) -> np.ndarray:
    # The second pass takes what rounding left of the first.
    for _ in range(2):
        values = values - span @ (span.T @ values)
    return values - values.mean()
