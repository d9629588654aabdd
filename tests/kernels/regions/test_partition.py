import numpy as np
import pandas as pd
import pytest
from regional import masks, table, truth

from holdsup.kernels import InputError, find_regions
from holdsup.kernels.regions.find import Partition, feature_effect

X = table()
EFFECT = feature_effect(truth, X, "a")
FOUND = EFFECT.find_regions()


def test_a_partition_prints_as_a_tree():
    assert [line.partition("  [")[0] for line in str(FOUND).splitlines()[:-1]] == [
        "a",
        "├─ b < 0.3",
        "└─ b ≥ 0.3",
        "   ├─ kind in {p, r}",
        "   └─ kind in {q, s}",
    ]


def test_a_saved_partition_applies_to_new_rows():
    saved, new = Partition.from_json(FOUND.to_json()), table(300, seed=1)
    new = new.assign(b=new.b.round(1), kind=new.kind.astype(str))
    assert saved == FOUND
    assert (
        saved.apply(new[["kind", "b"]]).tolist()
        == np.select([new.b < 0.3, new.kind.isin(["p", "r"])], [0, 1], 2).tolist()
    )
    with pytest.raises(InputError, match="not a partition"):
        Partition.from_json('{"format": 1}')


def test_a_value_that_the_search_never_saw_goes_with_the_larger_child():
    larger = 1 + np.argmax([leaf.rows for leaf in FOUND.leaves[1:]])
    new = pd.DataFrame({"b": [np.nan, 1e9, 0.5], "kind": ["p", None, "new"]})
    assert FOUND.apply(new).tolist() == [0, larger, larger]


@pytest.mark.parametrize("seed", range(6))
def test_leaves_hold_every_row_once_and_their_text_reads_back(seed):
    rng = np.random.default_rng(seed)
    rows = table(300, seed).mask(rng.random((300, 5)) < [0, 0.2, 0, 0.2, 0.2])
    noise = rng.normal(size=300)
    effect = feature_effect(lambda X: X.a * noise, rows, "a")
    proposers = {
        "continuous_proposer": ["threshold", "quantiles"][seed % 2],
        "categorical_proposer": ["subsets", "multiway"][seed % 3 // 2],
    }
    found = effect.find_regions(min_drop=0, max_depth=3, **proposers)
    assert len(found.leaves) > 4
    new = table(300, 99).mask(rng.random((300, 5)) < 0.2)
    space = feature_effect(lambda X: X.a.fillna(0), new, "a").space
    assert (np.sum([space.mask(leaf.rule) for leaf in found.leaves], axis=0) == 1).all()
    assert np.array_equal(masks(effect, effect.partition(found.rules)), masks(effect, found))


def test_the_users_own_rules_are_scored_and_must_hold_every_row_once():
    own = EFFECT.partition(["b <= 0.3", "b > 0.3 and kind != p", "kind = p and b > 0.3"])
    assert own.leaves[1].heterogeneity == pytest.approx(
        EFFECT.heterogeneity(((X.b > 0.3) & (X.kind != "p")).to_numpy())
    )
    for rules, message in {
        "b < 0": "meet none",
        "z < 0": "Cannot read",
        "kind < p": "List its levels",
        "kind = t": "no level",
    }.items():
        with pytest.raises(InputError, match=message):
            EFFECT.partition([rules])


def test_pruning_a_split_takes_those_below_it():
    assert FOUND.pruned({0}, "no").rules == ["b < 0.3", "b ≥ 0.3"]
    assert FOUND.pruned({0}, "no").split_features == ["b"]
    assert (FOUND.pruned({2}, "no").rules, FOUND.pruned({2}, "no").reason) == (["all rows"], "no")


def test_rules_keep_awkward_names():
    rows = X.rename(columns={"b": "rock and roll<30"})
    effect = feature_effect(lambda X: X.a * (X["rock and roll<30"] >= 0.3), rows, "a")
    assert effect.partition(effect.find_regions().rules).rules == [
        "rock and roll<30 < 0.3",
        "rock and roll<30 ≥ 0.3",
    ]
    assert (
        find_regions(lambda X: X[1] * (X[0] >= 0.3), pd.DataFrame({1: X.a, 0: X.b}), 1).rules[0] == "0 < 0.3"
    )
