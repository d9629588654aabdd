"""A task for each fold."""

from typing import Any, TypeVar

from ..kernels.sample.splits import Folds
from ..tasks import fanout
from ..tasks.cache.caching import Cached

R = TypeVar("R")


def over_folds(task: Cached[..., R], folds: Folds, label: str, share: float, **arguments: Any) -> list[R]:
    return fanout.fan_out(task, [arguments | {"fold": fold} for fold in folds], label, share=share)
