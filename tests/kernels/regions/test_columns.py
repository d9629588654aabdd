import numpy as np
import pytest
from regional import table, truth

from holdsup.kernels.regions.find import feature_effect

X = table(400)


def test_only_the_named_columns_are_split_on():
    effect = feature_effect(truth, X, "a")
    assert effect.find_regions().split_features == ["b", "kind"]
    assert effect.find_regions(split_on=["kind"], min_drop=0).split_features == ["kind"]
    assert effect.find_regions(split_on=["b"]).split_features == ["b"]


def test_fewer_than_ten_whole_numbers_are_ordinal_unless_a_kind_is_given():
    rows = X.assign(b=np.arange(400) % 9, c=np.arange(400) % 10)
    kinds = feature_effect(truth, rows, "a").space.kinds
    assert kinds == ("continuous", "ordinal", "continuous", "ordinal", "nominal")
    given = feature_effect(truth, rows, "a", kinds={"b": "continuous", "c": "nominal"}).space.kinds
    assert given[1:3] == ("continuous", "nominal")


def test_the_heterogeneity_at_each_depth_is_the_mean_over_its_regions():
    found = feature_effect(truth, X, "a").find_regions()
    root, low, high = found.regions[:3]
    split = (low.rows * low.heterogeneity + high.rows * high.heterogeneity) / 400
    assert found.heterogeneity_by_depth == pytest.approx([root.heterogeneity, split, 0], abs=1e-5)
    assert str(found).splitlines()[-1].startswith(f"Heterogeneity by depth: {root.heterogeneity:.3g} →")
