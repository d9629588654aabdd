import warnings
from dataclasses import replace

import pytest
from reports import audit, awkward, pairs_stage, summary, texts_of

from holdsup.kernels.facts import facts_of
from holdsup.kernels.sample.features import Feature
from holdsup.report import figures, render
from holdsup.report.blocks import Card, Fold, Plot
from holdsup.report.sections.interactions import section
from holdsup.report.summary import words as words_of


def numbers(count):
    return [Feature(f"x{at}") for at in range(count)]


def blocks_of(stage):
    with figures.house_style():
        own = section(stage, summary([]))
    return [*own.cards, *own.blocks]


def plots(blocks):
    for block in blocks:
        if isinstance(block, Plot):
            yield block
        elif isinstance(block, Card | Fold):
            yield from plots([getattr(block, "figure", None), *block.blocks])


def plot(blocks, name):
    return next(block for block in plots(blocks) if block.name == name)


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("binary", "multiplies the odds by 2.00 (1.00 to 4.00) where x0 is _young, and by 0.250 (0.125 to"),
        ("ordinal", "multiplies the cumulative odds by 2.00"),
        ("survival", "multiplies the hazard by 2.00"),
        ("continuous", "changes cost by +0.693 (0 to 1.39) where x0 is _young, and by −1.39"),
    ],
)
def test_a_pairs_effect_is_told_in_the_outcomes_terms(kind, words):
    result = audit(pairs_stage(numbers(2)), target="cost")
    result.data = replace(result.data, target_kind=kind)
    assert f"Taking x1 from 0 to 1 {words}" in words_of(facts_of(result.findings)[0], result)
    assert "removes 5.0% (3.0% to 7.0%)" in blocks_of(result.stages[0])[0].detail


def test_every_pair_that_holds_has_its_shape_and_the_leading_ones_their_draws():
    cards = [block for block in blocks_of(pairs_stage(numbers(9), holding=6)) if isinstance(block, Card)]
    shown = [[plot.name.rpartition("_")[2] for plot in plots([card])] for card in cards]
    assert [card.finding.verdict for card in cards] == ["holds"] * 6 + ["unsupported"]
    assert shown == [["shape", "draws"]] * 2 + [["shape"]] * 4 + [["draws"]]
    assert all("vote" in card.blocks[0].blocks[0].frame for card in cards)


def test_the_map_of_300_features_marks_the_right_cells_of_a_readable_few():
    stage = pairs_stage(numbers(300), holding=2)
    heat_map = plot(blocks_of(stage), "strength")
    axes = heat_map.figure.axes[0]
    columns, rows = (
        [text.get_text() for text in ticks] for ticks in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    mesh, dots, rings = axes.collections
    assert "18 of 300 features" in heat_map.caption
    assert [(columns[int(x)], rows[int(y)]) for x, y in dots.get_offsets()] == [("x0", "x1"), ("x0", "x2")]
    assert [(columns[int(x)], rows[int(y)]) for x, y in rings.get_offsets()] == [("x0", "x3")]
    assert mesh.get_array()[9, 4] == stage.plots["strength"].loc[rows[9], columns[4]]


def test_the_vote_grid_fills_the_cells_of_the_votes_that_were_won():
    stage = pairs_stage(numbers(4))
    votes = stage.tables["votes"]
    votes.loc[(votes.feature_b == "x2") & (votes.learner == "lightgbm"), "vote"] = False
    grid = plot(blocks_of(stage), "votes").figure.axes[0]
    filled = dict(
        zip(
            [t.get_text() for t in grid.get_yticklabels()],
            grid.collections[0].get_array().tolist(),
            strict=True,
        )
    )
    assert filled == {"x0 × x1": [1, 1, 1], "x0 × x2": [1, 0, 1], "x0 × x3": [0, 0, 0], "x1 × x2": [0, 0, 0]}


def test_one_pair_and_one_learner_with_nothing_holding_still_render():
    report = render(audit(pairs_stage(numbers(2), holding=0, learners=["forest"])))
    assert "Of 1 pair tested, none holds and 1 is unsupported." in report.html
    assert list(report.figures["interactions"]) == ["doubted_1_draws.svg", "votes.svg", "strength.svg"]


def test_awkward_names_render_quietly_as_text_and_the_same_each_time(capfd):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        report = render(awkward())
    assert not raised
    assert capfd.readouterr() == ("", "")
    assert "<script" not in report.html
    drawn = {name: texts_of(svg) for name, svg in report.figures["interactions"].items()}
    assert {"$x^$ & $y$", "\u200b_young", "$old$", "missing"} <= drawn["pair_1_shape.svg"]
    assert render(awkward()) == report
