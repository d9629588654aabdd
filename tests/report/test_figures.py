import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from reports import AWKWARD, texts_of

from holdsup.report import figures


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


def test_a_signed_heat_map_is_centred_on_zero_and_leaves_gaps_blank():
    def draw(axes):
        mesh = figures.heat_map(axes, [[-1, np.nan, 3]], ["row"], list("abc"), signed=True, annotate=True)
        assert mesh.get_clim() == (-3, 3)

    assert texts_of(drawn(draw)) == {"row", "a", "b", "c", "−1.0", "3.0"}
