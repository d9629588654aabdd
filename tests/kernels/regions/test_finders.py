import numpy as np
import pandas as pd
import pytest
from regional import masks, slopes, table, truth

from holdsup.kernels import InputError, find_regions
from holdsup.kernels.regions.find import (
    LevelWise,
    NodeWise,
    Ordered,
    Partition,
    Quantiles,
    Subsets,
    Threshold,
    feature_effect,
)

X = table()
EFFECT = feature_effect(truth, X, "a")


def test_each_node_takes_its_own_split():
    found = EFFECT.find_regions()
    assert found.rules == ["b < 0.3", "b ≥ 0.3 and kind in {p, r}", "b ≥ 0.3 and kind in {q, s}"]
    assert found.drop == pytest.approx(1, abs=1e-6)


def test_a_level_shares_its_split():
    assert EFFECT.find_regions("level_wise").rules == [
        f"{b} and kind in {kinds}" for b in ("b < 0.3", "b ≥ 0.3") for kinds in ("{p, r}", "{q, s}")
    ]


@pytest.mark.parametrize(
    "finder", [NodeWise(), LevelWise(continuous_proposer="quantiles", categorical_proposer="multiway")]
)
@pytest.mark.parametrize(
    ("method", "name"), [("pdp", "a"), ("ale", "grade"), ("ale", "kind"), ("rhale", "a"), ("shap", "a")]
)
def test_sums_find_what_rescoring_each_mask_finds(finder, method, name):
    rows = X[:300].assign(c=X.c.mask(X.a > 0.7), b=X.b.round(1))
    given = {"derivative": slopes(X[:300]), "shap_values": np.tile(truth(X[:300]).to_frame(), 5)}
    effect = feature_effect(lambda X: truth(X.fillna({"c": 1})), rows, name, method, **given)
    fast, slow = (
        effect.find_regions(finder),
        finder.find_regions(effect.space, lambda mask: effect.score_fn(mask)),
    )
    assert len(fast.leaves) > 1
    assert fast.rules == slow.rules


def test_the_first_split_is_the_best_of_a_plain_loop():
    def rank(left):
        return sum(EFFECT.heterogeneity(side) * (side.sum() + 1) for side in (left, ~left))

    cuts = [(name, cut) for name in "bc" for cut in np.linspace(X[name].min(), X[name].max(), 21)[1:-1]]
    name, cut = min(cuts, key=lambda split: rank((X[split[0]] < split[1]).to_numpy()))
    found = EFFECT.find_regions(max_depth=1, continuous_proposer=Threshold(20, "equal"))
    assert (found.leaves[0].rule[0].feature, found.leaves[0].rule[0].high) == (name, cut)


@pytest.mark.parametrize("finder", ["node_wise", "level_wise"])
def test_the_settings_stop_the_search_and_say_why(finder):
    def reason(effect=EFFECT, **settings):
        found = effect.find_regions(finder, **settings)
        assert len(found.regions) == 1
        return found.reason

    assert "No split removes 99%" in reason(min_drop=0.99)
    assert "nearly the same effect" in reason(small_enough=2)
    assert "nearly the same effect" in reason(small_enough=1.01 * EFFECT.heterogeneity(), relative=False)
    assert "depth is limited to 0" in reason(max_depth=0)
    assert "800 rows are too few for two regions of at least 401" in reason(min_rows=401)
    assert "No other column" in reason(split_on=["grade"], min_share=0.5)
    assert "not searched" in reason(feature_effect(truth, X, "grade"), search_categorical=False)
    assert min(leaf.rows for leaf in EFFECT.find_regions(finder, min_rows=330).leaves) >= 330


def by_kind(proposer, rows=X, **settings):
    return find_regions(
        truth,
        rows,
        "a",
        split_on=["kind"],
        max_depth=1,
        min_drop=0,
        categorical_proposer=proposer,
        **settings,
    ).rules


def test_proposers_for_categories_give_their_own_groupings():
    high = X[X.b > 0.3]
    paired = {"kind in {p, r}", "kind in {q, s}"}
    assert (
        set(by_kind("subsets", high))
        == set(by_kind("ordered", high))
        == set(by_kind(Subsets(3), high))
        == paired
    )
    assert by_kind("multiway", high) == [f"kind = {level}" for level in "pqrs"]
    assert by_kind("one_vs_rest", high)[0] in by_kind("multiway", high)
    assert by_kind(Ordered(list("prsq")), high) == ["kind in {p, r}", "kind in {q, s}"]
    assert not paired & set(by_kind(Ordered(list("pqrs")), high))
    assert not paired & set(by_kind("ordered", high.assign(kind=high.kind.cat.as_ordered())))
    with pytest.raises(InputError, match="lacks the level 's'"):
        by_kind(Ordered(list("pqr")))


def test_an_ordinal_number_is_cut_unless_it_is_asked_for_as_levels():
    def rules(**settings):
        return find_regions(lambda X: X.a * (X.grade == 2), X, "a", **settings).rules

    assert rules() == ["grade < 2", "grade = 2", "grade = 3"]
    assert (
        rules(ordinals_as_levels=True)
        == rules(kinds={"grade": "nominal"})
        == ["grade in {0, 1, 3}", "grade = 2"]
    )


@pytest.mark.parametrize("scope", ["node", "table"])
def test_quantiles_give_children_of_equal_size(scope):
    found = find_regions(lambda X: X.a * X.b, X, "a", max_depth=1, continuous_proposer=Quantiles(4, scope))
    assert [leaf.rows for leaf in found.leaves] == [200] * 4


def test_the_users_own_proposers_plug_in():
    class AtZero:
        def propose(self, node):
            return [(0.0,)]

    class FirstTwo:
        def propose(self, node):
            return [(tuple(node.values[:2]),)]

    assert EFFECT.find_regions(max_depth=1, continuous_proposer=AtZero()).rules == ["b < 0", "b ≥ 0"]
    assert by_kind(FirstTwo()) == ["kind in {p, q}", "kind in {r, s}"]


def test_the_users_own_finder_plugs_in():
    class BestOf:
        def find_regions(self, space, score_fn):
            tried = [Partition.from_rules(space, score_fn, [f"{name} < 0", f"{name} >= 0"]) for name in "cb"]
            return max(tried, key=lambda partition: partition.drop)

    assert find_regions(truth, X, "a", finder=BestOf()).rules == ["b < 0", "b ≥ 0"]


def test_a_region_that_the_users_score_refuses_is_never_chosen():
    def score(mask):
        if mask.sum() < 350:
            raise ValueError("too few")
        return EFFECT.heterogeneity(mask)

    found = NodeWise().find_regions(EFFECT.space, score)
    assert [min(mask.sum() for mask in masks(EFFECT, found)), len(found.leaves)] == [350, 2]


def test_missing_values_go_where_they_act_alike():
    rows = X.assign(b=X.b.mask(X.c > 0.5), kind=X.kind.mask(X.c > 0.5))

    def rules(modifier, column):
        return find_regions(lambda X: X.a * modifier(X), rows, "a", split_on=[column]).rules

    assert rules(lambda X: X.b.isna(), "b") == ["b is known", "b is missing"]
    assert rules(lambda X: X.b >= 0.3, "b") == ["(b < 0.3 or missing)", "b ≥ 0.3"]
    assert rules(lambda X: X.b < 0.3, "b") == ["b < 0.3", "(b ≥ 0.3 or missing)"]
    assert rules(lambda X: X.kind.isna(), "kind") == ["kind is known", "kind is missing"]


def test_a_column_with_thousands_of_levels_is_split_by_its_common_ones():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"a": rng.random(6000), "shop": np.where(rng.random(6000) < 0.2, 7, np.arange(6000)).astype(str)}
    )
    assert find_regions(lambda X: X.a * (X.shop == "7"), rows, "a").rules == ["shop = 7", "shop ≠ 7"]
