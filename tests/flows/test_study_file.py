import re

import pytest

from holdsup.flows.study import Study
from holdsup.flows.study_file import load_study, study_text
from holdsup.kernels.errors import InputError
from holdsup.kernels.findings import ColumnRole


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "study.yaml"

    return write


def test_a_written_study_loads_as_it_was_even_with_every_default_uncommented(file):
    study = Study(target="no", positive="01", drop=["a: b", "#é"], cyclical={"on": 7}, special={"x": [-1]})
    text = study_text(study, [ColumnRole("x\nseed: 9", "number")])
    assert "format: 1" in text.splitlines()
    assert load_study(file(text)) == study
    settings = text[text.index("\n## ") :]
    assert load_study(file(re.sub(r"(?m)^# ", "", settings))) == study


def test_labels_stay_as_typed_and_data_lies_beside_the_file(file, tmp_path):
    study = load_study(
        file("target: 2024\ndata: t.csv\norder: [no, 01, yes]\ncyclical: {on: 7}\ngroup: null")
    )
    assert (study.target, study.order, study.cyclical) == ("2024", ["no", "01", "yes"], {"on": 7})
    assert (study.data, study.group) == (str(tmp_path / "t.csv"), None)


def test_overrides_win_and_none_overrides_nothing(file):
    study = load_study(file("target: y\nseed: 3\nalpha: 0.1"), {"seed": 0, "alpha": None})
    assert (study.seed, study.alpha) == (0, 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target: y\nalhpa: 0.1", "Did you mean 'alpha'"),
        ("target: y\nalpha: 5", "`alpha` in .* less than or equal to 0.5"),
        ("target: y\ntarget: z", "line 2: target is set twice"),
        ("target: y\ndrop: [a", "line 2"),
        ("target: y\nformat: 2", "format 2"),
        ("seed: 1", "--target"),
        ("", "holds no settings"),
    ],
)
def test_a_faulty_study_is_refused_with_the_cause(file, text, message):
    with pytest.raises(InputError, match=message):
        load_study(file(text))
