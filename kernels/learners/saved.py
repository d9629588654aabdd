"""A user's booster, from its file or from Python: the settings to refit it with, and its own trees."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..sample import Sample
from ..sample.splits import thin
from ..trees import Forest, from_lightgbm, from_xgboost, own_margin, read_model, reader_of, ubjson
from ..trees.others import is_catboost
from . import Learner, family_module
from .columns import sources_of, spellings
from .frames import Types
from .predictor import Predictor
from .probed import Probed, background_of
from .recoding import check_numeric, check_ranges, recoded, trained_matrix
from .scaling import rescaled
from .settings import MONOTONE, by_name
from .supplied import CHECKED_ROWS, Margin, Reading, Supplied
from .xgboost_settings import configured, shown_by_trees

_USED_PERCENT = 0.5
# To trees, a code below or above all of a column's values is as good as any other there.
_USUAL_FILLS = (-999.0, 0.0, 9999.0)
_MOST_CODES = 6
_BLANKS = "The model fits the table far better if its blanks are read as a number such as {:g}."
# What a margin is, by the name of the loss in any of the libraries. Any other is in the target's units.
_LINKS = {
    **dict.fromkeys(["binary:logistic", "binary:logitraw", "reg:logistic"], "logistic"),
    **dict.fromkeys(["binary", "cross_entropy", "Logloss", "CrossEntropy", "Focal"], "logistic"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["Poisson", "Tweedie", "LogLinQuantile"], "log"),
    **dict.fromkeys(["survival:cox", "Cox"], "hazard"),
    **dict.fromkeys(["survival:aft", "SurvivalAft"], "time"),
    "reg_sqrt": "square",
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


class _Booster(Supplied):
    """`names` are the model's columns, if it has names, and `count` is their number."""

    family: str
    names: list[str] | None
    count: int

    def __init__(self, loss: str) -> None:
        self.loss, self.link = loss, _LINKS.get(loss, "identity")

    @abstractmethod
    def settings(self, missing: float | None) -> dict[str, Any]: ...

    def learner(self, missing: float | None = None) -> Learner:
        return Learner(self.family, by_name(self.settings(missing), self.names, self.count))

    def readings(self, margin: Margin, rows: Sample, missing: float | None) -> Iterator[Reading]:
        for code in _USUAL_FILLS if missing is None and np.isnan(rows.X).any() else ():
            mend = (
                "Give the number that stood for a blank in training in --model-missing, or nan if none did."
            )
            yield f"{_BLANKS.format(code)} {mend}", margin.predict(_filled(rows, code))

    def _own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.names is None:
            raise KeyError("The model's columns have no names.")
        stored = {spelling: name for name in table.columns for spelling in spellings(name)}
        return table[[stored[name] for name in self.names]]


def _filled(sample: Sample, code: float) -> np.ndarray:
    numbers = np.array([feature.kind == "number" for feature in sample.features])
    return np.where(np.isnan(sample.X) & numbers, code, sample.X)


class _Trees(_Booster):
    """A booster that is read into the flat form, whose predictions are checked against its library's."""

    def __init__(self, forest: Forest, loss: str) -> None:
        super().__init__(loss)
        self.forest, self.count = forest, forest.n_features
        self.names = list(forest.inputs.names or ()) or None

    @abstractmethod
    def predict(self, rows: np.ndarray | pd.DataFrame, missing: float) -> np.ndarray:
        """The library's own raw score."""

    def on_table(self, table: pd.DataFrame) -> np.ndarray:
        rows = self._own_columns(table)
        if not self.forest.inputs.levels and any(isinstance(t, pd.CategoricalDtype) for t in rows.dtypes):
            rows = rows.astype(float)  # XGBoost would take a category's codes for the numbers.
        return self.predict(rows, self.forest.inputs.missing)

    def _checked(self, forest: Forest, sample: Sample, filled: float | None) -> Forest:
        sources, X = sources_of(self.names, self.count, sample), thin(sample, CHECKED_ROWS, 0).X
        margin = recoded(forest, sample, sources, filled)
        check_ranges(margin, sample, named=self.names is not None)
        own = self.predict(trained_matrix(forest, sample, sources, X, filled), forest.inputs.missing)
        gaps = np.abs(margin.predict(X) - own)
        if wrong := int((~(gaps <= forest.tolerance)).sum()):
            raise InputError(
                f"The model was not read exactly: in {wrong:,} of {len(X):,} rows its trees miss "
                f"{self.family}'s own prediction, by up to {gaps.max():.3g}. From Python, pass as the model "
                "a function that gives its predictions for a DataFrame."
            )
        return margin


class _XGBoost(_Trees):
    family = "xgboost"

    def __init__(self, model: Any, rounds: int = 0) -> None:
        forest = from_xgboost.read(model, rounds)
        self.booster, best, _ = from_xgboost.unwrap(model)
        self.rounds = rounds or best or self.booster.num_boosted_rounds()
        self.first = json.loads(self.booster[: min(self.rounds, 20)].save_raw("json"))["learner"]
        self.own_settings = configured(self.booster)
        super().__init__(forest, self.first["objective"]["name"])

    @classmethod
    def read(cls, content: bytes) -> Self:
        import xgboost

        def opened(content: bytes) -> Any:
            return xgboost.Booster({"nthread": 1, "verbosity": 0}, model_file=bytearray(content))

        booster, key = opened(content), ubjson.key("weight_drop")
        # After 3.2 dart's weights moved among the trees, where 3.2 passes over them without a word.
        if (key in content or b'"weight_drop":' in content) and key not in booster.save_raw("ubj"):
            booster = opened(_as_dart(json.loads(booster.save_raw("json")), content))
        # A scikit-learn wrapper that stopped early predicts with its best rounds, and a Booster with all.
        if booster.attr("scikit_learn") and booster.attr("best_iteration"):
            return cls(booster, booster.best_iteration + 1)
        return cls(booster)

    def predict(self, rows: np.ndarray | pd.DataFrame, missing: float) -> np.ndarray:
        return from_xgboost.raw_score(self.booster, self.rounds, missing, rows)

    def margin(self, sample: Sample, missing: float | None) -> Forest:
        return self._checked(self._with_missing(missing), sample, None)

    def _with_missing(self, code: float | None) -> Forest:
        inputs = self.forest.inputs
        return self.forest if code is None else replace(self.forest, inputs=replace(inputs, missing=code))

    def readings(self, margin: Margin, rows: Sample, missing: float | None) -> Iterator[Reading]:
        """XGBoost's file records neither `missing=` nor that a sparse matrix's zeros were missing."""
        if not np.isnan(self.forest.inputs.missing):
            return
        sources = sources_of(self.names, self.count, rows)
        for code in _possible_codes(rows) if missing is None else ():
            how = "on a sparse matrix" if code == 0 else f"with missing={code:.15g}"
            yield (
                f"The model fits the table far better if {code:.15g} is read as missing. If it was trained "
                f"{how}, give --model-missing {code:.15g}. If not, give --model-missing nan.",
                recoded(self._with_missing(code), rows, sources).predict(rows.X),
            )
        if not np.isnan(rows.X).any():
            return
        as_numbers = recoded(self.forest, rows, sources)
        for code in _USUAL_FILLS if missing is None else (missing,):
            mend = (
                "If they were filled for its training, fill the table's in the same way. If not, give "
                "--model-missing nan."
            )
            yield f"{_BLANKS.format(code)} {mend}", as_numbers.predict(_filled(rows, code))

    def settings(self, missing: float | None) -> dict[str, Any]:
        found = family_module("xgboost").LIBRARY_DEFAULTS | {"n_estimators": self.rounds}
        found |= self.own_settings or shown_by_trees(self.forest, self.first)
        weight = float(self.first["objective"].get("reg_loss_param", {}).get("scale_pos_weight", 1))
        found |= {"scale_pos_weight": weight} if weight != 1 else {}
        code = self.forest.inputs.missing if missing is None else missing
        return found | ({} if np.isnan(code) else {"missing": code})

    def notes(self) -> list[str]:
        if self.own_settings:
            return []
        read = ", ".join(f"{name} {value}" for name, value in self.learner().params.items())
        return [
            f"XGBoost saves no settings, so refits use what its trees show and else its defaults: {read}."
        ]


def _as_dart(model: dict[str, Any], content: bytes) -> bytes:
    """The model in XGBoost 3.2's form, with the weights that `content` holds."""
    key, learner = ubjson.key("weight_drop"), model["learner"]
    if key in content:
        weights = ubjson.decode(content, content.index(key) + len(key))[0]
    else:
        weights = json.loads(content)["learner"]["gradient_booster"]["model"]["weight_drop"]
    trees = learner["gradient_booster"]
    learner["gradient_booster"] = {"name": "dart", "gbtree": trees, "weight_drop": [*map(float, weights)]}
    return json.dumps(model, ensure_ascii=False).encode()


def _possible_codes(rows: Sample) -> list[float]:
    """Zero, and the commonest of the values that stand at an end of a column, are -1 or are made of nines."""
    counts: dict[float, int] = {}
    for feature, x in zip(rows.features, rows.X.T, strict=True):
        values, times = np.unique(x[~np.isnan(x) & (feature.kind == "number")], return_counts=True)
        odd = np.isin(np.abs(values), 10.0 ** np.arange(2, 10) - 1) | (values == -1)
        odd[:1] = odd[-1:] = len(values) > 2
        for value, count in zip(values[odd].tolist(), times[odd].tolist(), strict=True):
            counts[value] = counts.get(value, 0) + count
    common = sorted((code for code in counts if code and counts[code] >= 5), key=lambda code: -counts[code])
    return [0.0, *common[:_MOST_CODES]]


class _LightGBM(_Trees):
    family = "lightgbm"

    def __init__(self, text: str) -> None:
        import lightgbm

        # LightGBM ends the process on a tree that is cut short.
        if "\nend of parameters\n" not in text:
            raise ValueError("the file is cut short")
        self.booster = lightgbm.Booster(model_str=text)
        self.params = dict(self.booster.params)
        self.booster.params["num_threads"] = 1
        loss = self.params.get("objective", "custom")
        self.slope = self.params.get("sigmoid", 1) if loss == "binary" else 1
        # The header, unlike the settings, says whether the loss made use of reg_sqrt.
        roots = any(line.startswith("objective=") and "sqrt" in line for line in text.split("\n", 12)[:12])
        super().__init__(rescaled(read_model(self.booster), 0.0, self.slope), "reg_sqrt" if roots else loss)

    @classmethod
    def read(cls, content: bytes) -> Self:
        return cls(content.decode().replace("\r\n", "\n"))

    def predict(self, rows: np.ndarray | pd.DataFrame, missing: float) -> np.ndarray:
        return self.slope * own_margin(self.booster, rows)

    def margin(self, sample: Sample, missing: float | None) -> Forest:
        return self._checked(self.forest, sample, missing)

    def settings(self, missing: float | None) -> dict[str, Any]:
        kept = {name: self.params[name] for name in _LIGHTGBM_SETTINGS.split() if name in self.params}
        return kept | {"num_iterations": len(self.forest.roots)}


class _CatBoost(_Booster):
    family = "catboost"

    def __init__(self, booster: Any) -> None:
        from .catboost_trees import trained_names

        if not booster.is_fitted():
            raise InputError(f"This {type(booster).__name__} is not fitted. Fit it first.")
        self.booster, self.params = booster, booster.get_all_params()
        super().__init__(self.params["loss_function"].partition(":")[0])
        if self.loss.startswith("Multi") or self.loss == "RMSEWithUncertainty":
            raise InputError(
                "This CatBoost model is multiclass or has several outputs. Fit one model an output."
            )
        if self.booster.get_text_feature_indices() or self.booster.get_embedding_feature_indices():
            raise InputError("This CatBoost model has text or embedding columns. Train it without them.")
        self.count, self.names = len(self.booster.feature_names_), trained_names(self.booster)

    @classmethod
    def read(cls, content: bytes) -> Self:
        return cls(family_module("catboost").catboost.CatBoost().load_model(blob=content))

    def settings(self, missing: float | None) -> dict[str, Any]:
        kept = {name: self.params[name] for name in _CATBOOST_SETTINGS.split() if name in self.params}
        if self.params.get("grow_policy") == "Lossguide":
            kept["max_leaves"] = self.params["max_leaves"]
        if signs := self.params.get(MONOTONE):
            # CatBoost numbers them among the columns that are no categories.
            numbers = [i for i in range(self.count) if i not in self.booster.get_cat_feature_indices()]
            placed = {numbers[int(at)]: sign for at, sign in signs.items()}
            kept[MONOTONE] = [placed.get(i, 0) for i in range(self.count)]
        return kept | {"iterations": self.booster.tree_count_}

    def on_table(self, table: pd.DataFrame) -> np.ndarray:
        return self.booster.predict(self._own_columns(table), prediction_type="RawFormulaVal", thread_count=1)

    def margin(self, sample: Sample, missing: float | None) -> Margin:
        from .catboost_trees import Columns, Margin, as_model

        sources = sources_of(self.names, self.count, sample)
        positions = [source.position for source in sources]
        for j in positions:
            check_numeric(sample.features[j])
        columns = Columns.of(sample, sources, self.booster.get_cat_feature_indices(), missing)
        margin, rows = Margin([self.booster], columns), thin(sample, 50, 0).X
        # CatBoost keeps only hashes of its levels, so a wrong spelling shows only in having no effect.
        importance = self.booster.get_feature_importance(thread_count=1)
        for i in (i for i in columns.texts if importance[i] > _USED_PERCENT and len(columns.values[i]) > 1):
            X = np.repeat(rows, len(columns.values[i]), axis=0)
            X[:, positions[i]] = np.tile(columns.values[i], len(rows))
            if not np.ptp(margin(X).reshape(len(rows), -1), axis=1).any():
                name = sample.names[positions[i]]
                raise InputError(f"The model knows no level of {name!r}. Spell them as it was trained.")
        model, X = as_model(margin, sample), thin(sample, CHECKED_ROWS, 0).X
        if isinstance(model, Forest):
            check_ranges(model, sample, named=self.names is not None)
            if not np.allclose(model.predict(X), margin(X), 0, model.tolerance):
                return Probed(margin, background_of(sample.X, sample.weights))
        return model


@lru_cache(maxsize=1)
def read_saved(content: bytes) -> Supplied:
    """From the bytes that the library's own `save_model` wrote. A pickle can run code, and is refused."""
    for start, kind in {b"{": _XGBoost, b"tree": _LightGBM, b"CBM1": _CatBoost}.items():
        if content.startswith(start):
            try:
                return kind.read(content)
            except InputError:
                raise
            except Exception as error:
                raise InputError(
                    f"The model is no whole {kind.family} file. Save it again with the library's save_model."
                ) from error
    raise InputError(
        "The model is not a file that save_model wrote in XGBoost (.json, .ubj), LightGBM (.txt) or "
        "CatBoost (.cbm). Pickles are not opened, since they can run code. Load it yourself, and pass it to "
        "audit(frame, model=...) in Python, or log it to MLflow and give its URI."
    )


def supplied(model: Any, types: Types) -> Supplied:
    """From a booster's saved bytes, or from any fitted model, whose columns have these `types`."""
    if isinstance(model, bytes):
        return read_saved(model)
    model = getattr(model, "best_estimator_", model)  # A refit should not search again.
    found: Supplied
    if reader_of(model) is from_xgboost:
        found = _XGBoost(model)
    elif reader_of(model) is from_lightgbm:
        found = _LightGBM(from_lightgbm.booster_of(model).model_to_string())
    elif is_catboost(model):
        found = _CatBoost(model)
    else:
        return Predictor(model, types)
    classes = getattr(model, "classes_", None)
    found.classes = () if classes is None else tuple(classes)
    return found
