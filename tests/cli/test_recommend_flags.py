import json

import numpy as np
import pandas as pd
import typer

from holdsup.cli import recommend
from holdsup.flows.options.saved_shap import SavedShap

# Each flag of shap-recommender: its default there, and another value.
FLAGS = {
    "low_tag": ("low_train", "first"),
    "high_tag": ("high_train", "second"),
    "frac": (0.05, 0.1),
    "alpha": (0.05, 0.02),
    "n_boot": (500, 40),
    "min_delta_r2": (0.01, 0.03),
    "min_cell": (100, 20),
    "n_bins": (10, 5),
    "df_spline": (4, 6),
    "dispersion_thresh": (0.10, 0.25),
    "min_abs_effect": (0.10, 0.3),
    "n_boot_screen": (300, 30),
    "se_method": ("sandwich", "bootstrap"),
    "seed": (1, 7),
}


def test_every_flag_of_the_reference_keeps_its_default_and_can_be_set(tmp_path):
    usual = SavedShap(res_dir=tmp_path)
    assert {name: getattr(usual, name) for name in FLAGS} == {name: own[0] for name, own in FLAGS.items()}

    X = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 2)), columns=["a", "b"])
    for tag, rows in {"first": X[:100], "second": X[100:]}.items():
        rows.to_csv(tmp_path / f"sel_data_{tag}.tsv", sep="\t")
        rows.assign(a=rows.a * rows.b).to_csv(tmp_path / f"shap_values_{tag}.tsv", sep="\t")
    given = {name: own[1] for name, own in FLAGS.items()}
    paths = {"res_dir": tmp_path, "out": tmp_path / "out"}
    app = typer.Typer()
    app.command(cls=recommend.Command)(recommend.command)
    app([f"--{k.replace('_', '-')}={v}" for k, v in (given | paths).items()], standalone_mode=False)

    assert json.loads((tmp_path / "out/findings.json").read_text())["settings"].items() >= given.items()
    patterns = pd.read_csv(tmp_path / "out/attribution_patterns.tsv", sep="\t")
    assert set(patterns.dispersion_threshold) == {0.25}
