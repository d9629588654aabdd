"""A model that the user has saved: the settings to refit it with, and the model itself on a sample."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import InputError
from ..sample import Sample
from ..splits import thin
from ..trees import Forest, read_model
from . import Learner, Model, family_module
from .probed import Probed, background_of
from .recoding import check_numeric, check_ranges, positions_of, recoded
from .scaling import calibration, rescaled
from .settings import INTERACTIONS, MONOTONE, by_name

_CHECKED_ROWS = 20_000
_USED_PERCENT = 0.5
# What a margin is, by the name of the loss in any of the libraries. Any other is in the target's units.
_LINKS = {
    **dict.fromkeys(["binary:logistic", "binary:logitraw", "reg:logistic"], "logistic"),
    **dict.fromkeys(["binary", "cross_entropy", "Logloss", "CrossEntropy"], "logistic"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["Poisson", "Tweedie"], "log"),
    **dict.fromkeys(["survival:cox", "Cox"], "hazard"),
    **dict.fromkeys(["survival:aft", "SurvivalAft"], "time"),
}
# The settings that shape the trees. The rest name seeds, files, machines, metrics and the loss.
_LIGHTGBM_SETTINGS = """boosting data_sample_strategy learning_rate num_leaves max_depth min_data_in_leaf
    min_sum_hessian_in_leaf bagging_fraction pos_bagging_fraction neg_bagging_fraction bagging_freq
    feature_fraction feature_fraction_bynode extra_trees max_delta_step lambda_l1 lambda_l2 min_gain_to_split
    drop_rate max_drop skip_drop top_rate other_rate min_data_per_group max_cat_threshold cat_l2 cat_smooth
    max_cat_to_onehot monotone_constraints monotone_constraints_method monotone_penalty path_smooth
    interaction_constraints max_bin min_data_in_bin use_missing zero_as_missing is_unbalance
    scale_pos_weight"""
_CATBOOST_SETTINGS = """depth learning_rate l2_leaf_reg border_count rsm random_strength bootstrap_type
    subsample bagging_temperature boosting_type grow_policy min_data_in_leaf one_hot_max_size
    max_ctr_complexity nan_mode feature_border_type class_weights"""


class Saved(ABC):
    """`names` are the model's columns, if it has names, and `loss` is the library's name for its loss."""

    family: str
    names: list[str] | None
    loss: str

    @abstractmethod
    def settings(self) -> dict[str, Any]: ...

    @abstractmethod
    def margin(self, sample: Sample) -> Forest | Probed:
        """The model's raw score, on the sample's columns."""

    def learner(self) -> Learner:
        settings = self.settings()
        if self.names is None and (any(settings.get(MONOTONE) or ()) or settings.get(INTERACTIONS)):
            raise InputError(
                "The model has constraints on columns that have no names. Train it on a DataFrame."
            )
        return Learner(self.family, by_name(settings, self.names or []))

    def model(self, sample: Sample) -> Model:
        """On the sample's columns and link scale. A model that does not match the sample is refused."""
        margin, rows, target = self.margin(sample), thin(sample, _CHECKED_ROWS, 0), sample.target
        if isinstance(margin, Forest):
            check_ranges(margin, sample, named=self.names is not None)
        link = _LINKS.get(self.loss, "squared")
        if (link == "logistic") != (target.objective == "logistic") or (
            link in ("hazard", "time") and target.kind != "survival"
        ):
            raise InputError(
                f"The model's loss is {self.loss}, and the target is {target.kind}. Check --model."
            )
        if link == "log" and target.objective:
            return Probed(_Exponential(margin.predict), background_of(sample.X, sample.weights))
        if link != "hazard" and not target.objective:
            shift, scale = calibration(rows, margin.predict(rows.X))
            if isinstance(margin, Forest):
                return rescaled(margin, shift, scale)
            return Probed(margin.function, margin.background, shift, scale)
        concordance = rows.target.concordance(margin.predict(rows.X), rows.weights)
        if concordance < 0.5 - 1.5 / np.sqrt(rows.target.effective_size()):
            raise InputError(
                f"The model ranks the outcomes backwards (concordance {concordance:.2f}). Check that "
                "--target and --positive name what it was trained to predict."
            )
        return margin


@dataclass(frozen=True, eq=False)
class _Exponential:
    margin: Callable[[np.ndarray], np.ndarray]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.exp(self.margin(X))


class _Trees(Saved):
    def __init__(self, booster: Any) -> None:
        self.forest = read_model(booster)
        self.names = list(self.forest.inputs.names or ()) or None

    def margin(self, sample: Sample) -> Forest:
        return recoded(self.forest, sample, positions_of(self.names, self.forest.n_features, sample))


class _XGBoost(_Trees):
    family = "xgboost"

    def __init__(self, content: bytes) -> None:
        import xgboost

        booster = xgboost.Booster({"nthread": 1, "verbosity": 0}, model_file=bytearray(content))
        super().__init__(booster)
        self.rounds = grown = booster.num_boosted_rounds()
        # A scikit-learn wrapper that stopped early predicts with its best rounds, and a Booster with all.
        if booster.attr("scikit_learn") and booster.attr("best_iteration"):
            self.rounds, forest = booster.best_iteration + 1, self.forest
            kept = len(forest.roots) // grown * self.rounds
            end = np.append(forest.roots, len(forest.nodes))[kept]
            self.forest = replace(forest, nodes=forest.nodes[:end], roots=forest.roots[:kept])
        first = json.loads(booster[: min(self.rounds, 20)].save_raw("json"))["learner"]
        self.objective, self.loss = first["objective"], first["objective"]["name"]
        self.trees = first["gradient_booster"].get("gbtree", first["gradient_booster"])["model"]["trees"]

    def settings(self) -> dict[str, Any]:
        """XGBoost saves no settings but the loss's, so those that show in the trees are read from them."""
        found = {"n_estimators": self.rounds, "max_depth": max(self.forest.depth, 1)} | self._shrinkage()
        weight = float(self.objective.get("reg_loss_param", {}).get("scale_pos_weight", 1))
        return (
            family_module("xgboost").LIBRARY_DEFAULTS
            | found
            | ({"scale_pos_weight": weight} if weight != 1 else {})
        )

    def _shrinkage(self) -> dict[str, float]:
        """Gradients add up: rate * w (H + lambda) at a split is its leaves' sum of value * (H + lambda)."""
        terms, sums = [], []
        for tree in self.trees:
            left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
            weight, value, cover = (
                np.array(tree[k]) for k in ("base_weights", "split_conditions", "sum_hessian")
            )
            for node in np.flatnonzero((left >= 0) & (left[left] < 0) & (left[right] < 0)):
                leaves = [left[node], right[node]]
                terms.append([weight[node] * cover[node], weight[node], -value[leaves].sum()])
                sums.append(value[leaves] @ cover[leaves])
        if len(terms) < 3:
            return {}
        rate, _, penalty = np.linalg.lstsq(np.array(terms), np.array(sums))[0]
        # An L1 penalty or a cap on the step breaks the identity, which then still gives about the rate.
        exact = np.allclose(
            np.array(terms) @ [rate, rate * penalty, penalty], sums, atol=1e-3 * np.abs(sums).max()
        )
        found = {"learning_rate": float(f"{np.clip(rate, 1e-4, 1):.3g}")}
        return found | ({"reg_lambda": max(round(float(penalty), 2), 0.0)} if exact else {})


class _LightGBM(_Trees):
    family = "lightgbm"

    def __init__(self, content: bytes) -> None:
        import lightgbm

        text = content.decode().replace("\r\n", "\n")
        # LightGBM ends the process on a tree that is cut short.
        if "\nend of parameters\n" not in text:
            raise ValueError("the file is cut short")
        booster = lightgbm.Booster(model_str=text)
        super().__init__(booster)
        self.params = dict(booster.params)
        self.loss = self.params.get("objective", "custom")
        if self.loss == "binary":
            self.forest = rescaled(self.forest, 0.0, self.params.get("sigmoid", 1))

    def settings(self) -> dict[str, Any]:
        kept = {name: self.params[name] for name in _LIGHTGBM_SETTINGS.split() if name in self.params}
        return kept | {"num_iterations": len(self.forest.roots)}


class _CatBoost(Saved):
    family = "catboost"

    def __init__(self, content: bytes) -> None:
        self.booster = family_module("catboost").catboost.CatBoost().load_model(blob=content)
        from .catboost_trees import trained_names

        self.params = self.booster.get_all_params()
        self.loss = self.params["loss_function"].partition(":")[0]
        if self.loss.startswith("Multi") or self.loss == "RMSEWithUncertainty":
            raise InputError(
                "This CatBoost model is multiclass or has several outputs. Fit one model an output."
            )
        if self.booster.get_text_feature_indices() or self.booster.get_embedding_feature_indices():
            raise InputError("This CatBoost model has text or embedding columns. Train it without them.")
        self.count, self.names = len(self.booster.feature_names_), trained_names(self.booster)

    def settings(self) -> dict[str, Any]:
        kept = {name: self.params[name] for name in _CATBOOST_SETTINGS.split() if name in self.params}
        if self.params.get("grow_policy") == "Lossguide":
            kept["max_leaves"] = self.params["max_leaves"]
        if signs := self.params.get(MONOTONE):
            # CatBoost numbers them among the columns that are no categories.
            numbers = [i for i in range(self.count) if i not in self.booster.get_cat_feature_indices()]
            placed = {numbers[int(at)]: sign for at, sign in signs.items()}
            kept[MONOTONE] = [placed.get(i, 0) for i in range(self.count)]
        return kept | {"iterations": self.booster.tree_count_}

    def margin(self, sample: Sample) -> Forest | Probed:
        from .catboost_trees import Columns, Margin, as_model

        positions = positions_of(self.names, self.count, sample)
        for j in positions:
            check_numeric(sample.features[j])
        columns = Columns.of(sample, positions, self.booster.get_cat_feature_indices())
        margin, rows = Margin([self.booster], columns), thin(sample, 50, 0).X
        # CatBoost keeps only hashes of its levels, so a wrong spelling shows only in having no effect.
        importance = self.booster.get_feature_importance(thread_count=1)
        for i in (i for i in columns.texts if importance[i] > _USED_PERCENT and len(columns.values[i]) > 1):
            X = np.repeat(rows, len(columns.values[i]), axis=0)
            X[:, positions[i]] = np.tile(columns.values[i], len(rows))
            if not np.ptp(margin(X).reshape(len(rows), -1), axis=1).any():
                name = sample.names[positions[i]]
                raise InputError(f"The model knows no level of {name!r}. Spell them as it was trained.")
        return as_model(margin, sample)


@lru_cache(maxsize=1)
def read_saved(content: bytes) -> Saved:
    """From the bytes that the library's own `save_model` wrote. A pickle can run code, and is refused."""
    for start, kind in {b"{": _XGBoost, b"tree": _LightGBM, b"CBM1": _CatBoost}.items():
        if content.startswith(start):
            try:
                return kind(content)
            except InputError:
                raise
            except Exception as error:
                raise InputError(
                    f"The model is no whole {kind.family} file. Save it again with the library's save_model."
                ) from error
    raise InputError(
        "The model is not a file that save_model wrote in XGBoost (.json, .ubj), LightGBM (.txt) or "
        "CatBoost (.cbm). Pickles are not opened, since they can run code: load it, and call save_model."
    )
