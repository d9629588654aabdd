import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from reports import AWKWARD, texts_of

from holdsup.kernels.sample.features import Feature
from holdsup.report import effect_figures, figures


def drawn(draw):
    with figures.house_style():
        figure, axes = figures.new()
        draw(axes)
        return figures.to_svg(figure)


def lines(axes):
    for name in AWKWARD:
        axes.plot([0, 1], label=figures.label(name))
    axes.legend()


def test_names_stay_text_and_raise_no_warning(capfd):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        svg = drawn(lines)
    assert {"<script>alert(1)</script>", "$x^$ & $y$", "\u200b_hidden", "年齢 आयु", "bell"} <= texts_of(svg)
    assert not [node for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("script")]
    assert not raised
    assert capfd.readouterr() == ("", "")


def test_the_users_settings_neither_change_a_figure_nor_are_changed():
    plain = drawn(lines)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "font.size": 30}):
        assert drawn(lines) == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_long_names_that_differ_at_the_end_stay_apart():
    first, second = (figures.label(f"{'months since the last ' * 9}{end}") for end in ("payment", "enquiry"))
    assert first != second
    assert len(first) == 28


def test_a_logarithmic_axis_has_plain_labels():
    def draw(axes):
        figures.forest(axes, ["a", "b"], [0.5, 20], [(0.05, 2), (5, 200)], reference=1)
        axes.set_xscale("log")

    assert texts_of(drawn(draw)) == {"a", "b", "0.1", "1", "10", "100"}


@pytest.mark.parametrize("draws", [[], [0.0, 0.0], [1e20] * 3, [np.nan, 1.0, 2.0]])
def test_a_histogram_shows_its_marker_whatever_the_draws(draws):
    def draw(axes):
        figures.histogram(axes, draws, 50.0)
        low, high = axes.get_xlim()
        assert low <= 50 <= high

    assert "observed" in texts_of(drawn(draw))


def test_codes_and_missing_values_stand_apart_from_the_line_and_an_empty_point_is_left_out():
    def draw(axes):
        x, effects = np.array([0, 1, 2, 3, 999, np.nan]), np.array([[1, 2, 3, np.nan, 4, 5]])
        effect_figures.draw(axes, Feature("age", special=(999.0,)), x, effects)
        line, points = axes.get_lines()
        assert line.get_xydata().tolist() == [[0, 1], [1, 2], [2, 3]]
        assert points.get_ydata().tolist() == [4, 5]
        ticks = {text.get_position()[0]: text.get_text() for text in axes.get_xticklabels()}
        assert [ticks[at] for at in points.get_xdata()] == ["999", "missing"]

    drawn(draw)


@pytest.mark.parametrize("side", ["top", "right", "bottom"])
def test_panels_their_labels_and_the_legend_neither_overlap_nor_leave_the_figure(side):
    with figures.house_style():
        figure, panels = figures.new(4, 2, 2)
        for axes, size in zip(panels.flat, [1e-3, 1, 1e3, 1e6], strict=True):
            axes.plot([0, size], [0, -size], label="a line")
            axes.set(title="two\nlines", xlabel="across", ylabel="up")
        figures.heat_map(panels[0, 0], np.eye(2), ["a long name " * 3, "b"], ["c", "d"], "the key")
        figures.legend(figure, side)
        assert figures.to_svg(figure) == figures.to_svg(figure)
        boxes = [own.get_tightbbox() for own in (*panels.flat, *figure.legends)]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 5
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
