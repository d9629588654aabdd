"""What the codes of an event column mean: the event, censoring, or an event that competes."""

import re

from ...kernels.errors import InputError
from .names import words

_CENSORED = re.compile(
    r"(right )?censor(ed|ing)?|cnsr|(still )?(alive|living|active|current|ongoing)|event free|no event"
    r"|lost( to follow ?up)?|withdr(ew|awn)|end of (study|follow ?up)"
)
# Any other label may be one more way of leaving a study.
_COMPETES = re.compile(
    r".*\b(death|dead|died|deceased|prepaid|prepay(ment)?|paid|repaid|default(ed)?|charged off|relapsed?"
    r"|progress(ion|ed)|recurrence|transplant(ed|ation)?|discharged?|competing)\b.*"
)
_FLAG = re.compile(r"(.* )?(cnsr|cens|censor|censored|censoring)( .*)?|(is )?(alive|survived|event free)")


def named_as_censoring(name: object) -> bool:
    """Whether 1 in a column of this name may well mean that there was no event."""
    return bool(_FLAG.fullmatch(words(name)))


def plainly_censored(labels: list[str]) -> list[str]:
    """Those that mean censoring, or none unless every label says what it means."""
    censored = [label for label in labels if _CENSORED.fullmatch(words(label))]
    plain = all(label in censored or _COMPETES.fullmatch(words(label)) for label in labels)
    return censored if plain else []


def unclear(name: object, listed: str, what: str, mend: str) -> InputError:
    """`listed` are the column's labels, which only the terminal may show, and `what` stands for them."""
    return InputError(
        f"The event column {name!r} holds {listed}. {mend}",
        public=f"The event column {name!r} holds {what}. {mend}",
    )
