import pytest
from prefect.utilities.schema_tools import is_valid_schema, validate

from holdsup.deployments import flows
from holdsup.deployments.form import from_form, naming_fields, schema_for, to_form
from holdsup.flows import Study, Validation
from holdsup.kernels.errors import InputError


def boxes(kind):
    """The form's fields by name, with those in its groups."""
    schema = schema_for(kind, "/studies").model_json_schema()
    found = []
    for name, field in schema["properties"].items():
        group = field.get("anyOf", [{}])[0].get("$ref", "").rpartition("/")[2]
        assert not (group and name in kind.model_fields)
        found += schema["$defs"][group]["properties"].items() if group else [(name, field)]
    return found


def refused(study):
    schema = flows.audit.parameters.model_dump()
    is_valid_schema(schema)
    return bool(validate({"study": study}, schema, ignore_required=False))


@pytest.mark.parametrize(("kind", "first"), [(Study, ["data", "target"]), (Validation, ["model", "data"])])
def test_the_form_has_each_field_once_with_an_example_that_it_accepts_and_no_schedule(kind, first):
    fields = boxes(kind)
    assert [name for name, _ in fields[:2]] == first
    assert sorted(name for name, _ in fields) == sorted(
        kind.model_fields.keys() - {"schedule", "timezone", "kind"}
    )
    assert "starts from /studies." in dict(fields)["data"]["description"]
    typed = {name: own.get("description", "").partition("Example: ")[2] for name, own in fields}
    bare = [name for name, own in fields if not typed[name] and "default" not in own]
    assert bare in ([], ["only"])  # It is a list to choose from.
    assert from_form(kind, typed).model_fields_set == {name for name, text in typed.items() if text}


def test_text_is_read_as_on_the_command_line_without_its_stray_whitespace():
    columns = {"cyclical": " hour=24, month=12\n", "drop": "id , notes,", "special": "age=999", "keep": " "}
    form = {"data": " loans.csv\n", "target": "y ", "name": "", "columns": columns, "rows": None}
    assert not refused(form)
    expected = {"cyclical": {"hour": 24, "month": 12}, "drop": ["id", "notes"], "special": {"age": [999]}}
    assert from_form(Study, form) == Study(data="loans.csv", target="y", **expected)


def test_a_served_study_comes_whole_through_the_form_and_so_does_one_with_no_groups():
    own = {"drop": ["a, b"], "missing": [], "monotone": {"c": "up"}, "learners": ["lightgbm"], "seed": 3}
    study = Study(target="y", query="select 1", bins={"max_bins": 3}, scoring={"points": 500}, **own)
    for parameters in (to_form(study), study.model_dump(mode="json")):
        assert not refused(parameters)
        assert from_form(Study, parameters) == study


def test_the_server_refuses_a_password_and_a_value_out_of_bounds():
    for password, stored in ((":secret", False), ("", True)):
        url = {"database": f"postgresql://me{password}@host/risk"}
        assert [refused({"target": "y", **own}) for own in (url, {"from_a_database": url})] == [
            not stored
        ] * 2
    assert refused({"target": "y", "run": {"workers": 0}})


def test_errors_name_fields_and_no_flag():
    with pytest.raises(InputError, match=r"^`cyclical` takes COLUMN=NUMBER"):
        from_form(Study, {"target": "y", "columns": {"cyclical": "hour"}})
    said = "Column '--drop' is in --keep and --model-missing. See --help."
    assert naming_fields(said) == "Column '--drop' is in `keep` and `model_missing`. See --help."
