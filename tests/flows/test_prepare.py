import calendar

import numpy as np
import pandas as pd
import pytest

from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels.errors import InputError
from holdsup.kernels.portfolio import credit_portfolio

ROWS = 400
LOANS = credit_portfolio(ROWS)
AT = np.arange(ROWS)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(AT // 4, "D")
GRADES = np.array(["low", "mid", "high"])[AT % 3]


def prepared(columns=None, **settings):
    return prepare(LOANS.assign(**columns or {}), Study(**{"target": "default"} | settings))


def roles(result):
    return {role.name: f"{role.role}: {role.reason}" for role in result.summary.roles}


def test_a_quarter_is_kept_back_and_names_are_resolved():
    result = prepared(target="DEFAULT", drop=["Loan Amount"])
    assert (len(result.train), len(result.holdout), result.summary.rows) == (300, 100, 400)
    assert (result.study.target, result.study.drop) == ("default", ["loan_amount"])
    assert result.study.name == "table-default"
    assert "loan_amount" not in result.train.names
    assert result.train.groups is None


def test_columns_that_explain_nothing_are_set_aside_with_the_reason():
    columns = {
        "n": AT + 1,
        "loan_id": AT * 7919 % 10007,
        "ref": [f"L{i}" for i in AT],
        "country": "FR",
        "blank": np.nan,
        "remark": [f"called back {i} times" for i in AT],
        "born": pd.Timestamp("1970-01-01") + pd.to_timedelta(AT * 17, "D"),
        "IssueDate": 44_000 + AT * 17 % 401,
    }
    result = prepared(columns)
    reasons = ["a row number", "an identifier", "an identifier", "constant", "empty", "free text", "a date"]
    reasons += ["a date as a spreadsheet's number"]
    for name, reason in zip(columns, reasons, strict=True):
        assert roles(result)[name].startswith(f"set aside: {reason}")
    assert result.train.names == list(LOANS.columns[:-1])
    assert prepared(columns, keep=["n", "born"]).train.names[-2:] == ["n", "born"]


def test_an_amount_to_date_is_no_date():
    assert "paid_to_date" in prepared({"paid_to_date": 44_000 + AT * 17 % 401}).train.names


def test_the_digest_follows_the_content_and_not_the_storage(tmp_path):
    table = LOANS.assign(grade=GRADES, owner=AT % 2 == 0)
    table.to_csv(tmp_path / "t.csv", sep=";", decimal=",", encoding="utf-16")
    other = table.astype({"age": "Int64", "grade": "category", "income": object}).set_axis(AT[::-1])
    changed = table.assign(age=table.age + (AT == 7))
    digests = [
        prepare(t, Study(target="default")).summary.digest
        for t in (table, other, tmp_path / "t.csv", changed)
    ]
    assert digests[0] == digests[1] == digests[2] != digests[3]


def test_a_glob_reads_as_the_whole_table(tmp_path):
    LOANS[:150].to_csv(tmp_path / "a.csv", index=False)
    LOANS[150:].to_csv(tmp_path / "b.csv", index=False)
    assert prepare(tmp_path / "*.csv", Study(target="default")).summary.digest == prepared().summary.digest


def test_rows_without_a_target_or_a_weight_are_counted():
    result = prepared({"default": LOANS.default.mask(AT < 7), "w": (AT < 390) * 5.0}, weight="w")
    assert (result.summary.rows, result.summary.rows_without_target) == (383, 7)
    assert [note.split(": ")[1] for note in result.summary.notes] == ["7 of 400.", "10 of 400."]
    np.testing.assert_allclose(result.train.weights, 1)


@pytest.mark.parametrize(
    ("labels", "positive", "event"),
    [
        (("No", "Yes"), None, "Yes"),
        (("good", "bad"), None, "bad"),
        ((1, 2), None, "2"),
        (("a", "B"), "b", "B"),
    ],
)
def test_any_two_labels_work_and_the_event_is_named(labels, positive, event):
    result = prepared({"default": np.array(labels)[LOANS.default]}, positive=positive)
    np.testing.assert_array_equal(result.train.target.y, prepared().train.target.y)
    assert result.study.positive == event
    assert f"the event is {event!r}" in roles(result)["default"]


def test_each_kind_of_target_is_built():
    ordinal = prepared({"grade": GRADES}, target="grade", order=["LOW", "mid", "high"])
    assert ordinal.train.target.labels == ("low", "mid", "high")
    ranked = prepared({"grade": pd.Categorical(GRADES, ["low", "mid", "high"], ordered=True)}, target="grade")
    assert ranked.summary.digest == ordinal.summary.digest
    assert prepared({"grade": GRADES}, target="grade", positive="mid").train.target.labels == (
        "not mid",
        "mid",
    )
    assert prepared(target="income").summary.target_kind == "continuous"
    survival = prepared({"default": LOANS.default + 1}, target="tenure", event="default", positive="2")
    assert survival.train.target.event.sum() + survival.holdout.target.event.sum() == LOANS.default.sum()
    assert not {"tenure", "default"} & set(survival.train.names)


def test_cyclical_columns_take_names_and_special_codes():
    named = prepared({"month": np.array(calendar.month_abbr)[LOANS.month]}, cyclical={"month": 12})
    assert named.summary.digest == prepared(cyclical={"month": 12}).summary.digest
    days = prepared({"day": np.array(calendar.day_name)[AT % 7]}, cyclical={"day": 7})
    assert set(days.train.X[:, -1]) == set(range(7))
    coded = prepared({"hour": LOANS.hour.mask(AT < 9, 99)}, cyclical={"hour": 24}, special={"hour": [99]})
    hour = coded.train.features[coded.train.index("hour")]
    assert (hour.period, hour.special) == (24, (99,))


def test_the_latest_rows_are_kept_back_whatever_the_order_of_the_file():
    result = prepared({"day": DAYS[::-1]}, time="day")
    assert result.train.time.max() < result.holdout.time.min()
    np.testing.assert_array_equal(result.holdout.X[:, 0], LOANS.age[:100])


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"g": AT % 40}, {"group": "g"}),
        ({"customerID": AT % 80 * 13}, {}),
        ({"who": [f"P{i % 80}" for i in AT]}, {}),
        ({"who": AT // 4}, {}),
        ({"day": DAYS}, {}),
    ],
)
def test_groups_and_repeated_identifiers_stay_on_one_side(columns, settings):
    result = prepared(columns, **settings)
    (name,) = columns
    assert roles(result)[name].startswith("group")
    assert not set(result.train.groups) & set(result.holdout.groups)
    assert prepared(columns, drop=[name]).train.groups is None


def test_nested_identifiers_are_grouped_by_the_outer_one():
    assert roles(prepared({"patient": AT // 2, "hospital": AT // 10}))["hospital"].startswith("group")


def test_copies_are_grouped_by_their_features_alone():
    twice = pd.concat([LOANS, LOANS.assign(default=1 - LOANS.default)])
    result = prepare(twice, Study(target="default"))
    assert set(np.bincount(result.train.groups)) == {0, 2}
    assert "400 rows repeat" in result.summary.notes[0]


def test_a_leak_is_a_finding_and_is_set_aside_unless_kept():
    total = {"total": LOANS.age + LOANS.tenure}
    result, kept = prepared(total, target="total"), prepared(total, target="total", keep=["age"])
    assert [(leak.kind, leak.features) for leak in result.leakage] == [("leakage", ("age", "tenure"))]
    assert not {"age", "tenure"} & set(result.train.names)
    assert kept.leakage[0].details["set_aside"] == ["tenure"]
    assert "age" in kept.train.names


SURVIVAL = {"target": "tenure", "event": "default"}


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {"target": "defualt"}, "Did you mean 'default'"),
        ({}, {"drop": ["incme"]}, "Did you mean 'income'"),
        ({}, {"drop": ["default"]}, "in --target and --drop"),
        ({}, {"drop": list(LOANS.columns[:-1])}, "No column is left"),
        ({"default": 1}, {}, "constant"),
        ({"default": np.nan}, {}, "is empty"),
        ({"default": LOANS.default.mask(AT >= 60)}, {}, "has 60 with a target"),
        ({"default": AT < 5}, {}, "Only 5 rows"),
        ({"default": DAYS}, {}, "holds dates"),
        ({}, {"positive": "yes"}, "no 'default' label 'yes'"),
        ({"default": GRADES}, {}, "--order, or .* --positive"),
        ({"default": GRADES}, {"order": ["low", "mid", "hihg"]}, "row 3: 'high' is not in --order"),
        ({"default": GRADES}, {"order": ["low", "mid", "Low", "high"]}, "twice"),
        ({"tenure": AT - 1}, SURVIVAL, "row 1: '-1' is a negative follow-up time"),
        ({"default": 0}, SURVIVAL, "no events"),
        ({"default": LOANS.default + 1}, SURVIVAL, "not 0 and 1.*--positive"),
        ({}, SURVIVAL | {"horizon": 9000}, "end of follow-up"),
        ({}, {"horizon": 5}, "--event"),
        ({}, {"cyclical": {"hour": 12}}, "outside a cycle of 12"),
        ({"month": AT % 13}, {"cyclical": {"month": 12}}, "row 13: '12' is outside"),
        ({"grade": GRADES}, {"cyclical": {"grade": 7}}, "no position in a cycle"),
        ({}, {"special": {"age": [999]}}, "No row of 'age' holds"),
        ({}, {"categorical": ["utilization_rate"]}, "400 levels, and the limit is 200"),
        ({"w": AT - 1}, {"weight": "w"}, "row 1: '-1' is a negative weight"),
        ({"w": np.where(AT == 4, np.nan, 1)}, {"weight": "w"}, "row 5: an empty cell gives no weight"),
        ({"g": AT % 5}, {"group": "g"}, "Too few groups"),
        ({"t": GRADES}, {"time": "t"}, "cannot order"),
        ({"t": AT, "default": AT < 50}, {"time": "t"}, "for scoring, only 0"),
        ({"t": AT, "customer": AT % 50}, {"time": "t"}, "--group to keep them together"),
        ({"customer": AT % 50, "clinic": AT % 21}, {}, "Both 'clinic' and 'customer'"),
    ],
)
def test_bad_input_is_refused_with_the_cause(columns, settings, message):
    with pytest.raises(InputError, match=message):
        prepared(columns, **settings)
