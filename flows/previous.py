"""The model that the study's last audit saved, as it stands, on this audit's rows."""

import tempfile
from typing import TYPE_CHECKING

from ..kernels.validation.batch import Batch
from ..kernels.validation.checks import ValidationResult
from ..tasks.model_folder import FILE, FOLDER, load_model
from ..tasks.tracking.mlflow_runs import Tracker
from .validation import run_checks

if TYPE_CHECKING:
    from .prepare import Prepared


def previous_model(prepared: "Prepared", tracker: Tracker, run_id: str) -> ValidationResult | None:
    """None if that run saved no model.

    Raises
    ------
    InputError
        If the model cannot read these rows.
    """
    with tempfile.TemporaryDirectory() as scratch:
        if not (file := tracker.download(run_id, f"{FOLDER}/{FILE}", scratch)):
            return None
        saved = load_model(file)
    sample, table = prepared.sample, prepared.sample.frame()
    # The audit sets aside a column that has gone empty or constant, which is what the model must be shown.
    for feature in saved.model.features:
        if feature.name not in table and feature.name in prepared.aside:
            table[feature.name] = prepared.aside[feature.name].array
    batch = Batch.of(saved.model, table, sample.target, weights=sample.weights, clusters=sample.clusters)
    return run_checks(saved, batch, prepared.study.alpha)
