import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

from holdsup.cli import audit, demo, flags, terminal
from holdsup.cli.main import COMMANDS, main
from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.flows.study_file import load_study
from holdsup.kernels.findings import AuditResult, Finding, StageResult
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.tasks.tracking.progress import Progress


@pytest.fixture(autouse=True)
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    credit_portfolio(300).rename(columns={"tenure": "tenure, months"}).to_csv("loans.csv", index=False)


@pytest.fixture
def audited(monkeypatch):
    """What the commands hand to the audit, which is tested on its own."""
    seen = []
    monkeypatch.setattr(audit, "run", lambda p: seen.append(p) or AuditResult({}, p.summary, []))
    return seen


def status(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    return stop.value.code


def test_help_and_bad_input_import_no_server_and_no_learner():
    script = """
import sys
from holdsup.cli.main import main
audit = ["audit", "loans.csv", "--target"]
for arguments in (["--help"], [*audit, "defualt"], [*audit, "default", "--horizon", "3"]):
    try:
        main(arguments)
    except SystemExit as stop:
        print("status", stop.code)
heavy = {"prefect", "mlflow", "numba", "sklearn", "xgboost", "lightgbm", "shap", "torch"}
print("imported", sorted(heavy & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-4:] == ["status 0", "status 2", "status 2", "imported []"]
    assert done.stderr.splitlines()[0] == "Error: There is no column 'defualt'. Did you mean 'default'?"
    assert len(done.stderr.splitlines()) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--alpha", "2"], "--alpha is not valid"),
        (["--alpha", "low"], "--alpha"),
        (["--effort", "huge"], "'quick', 'standard' or 'thorough'"),
        (["--only", "bins,nope"], "--only is not valid"),
        (["--runner", "ray"], "threads, dask"),
        (["--cyclical", "hour"], "COLUMN=NUMBER"),
        (["--cyclical", "hour=1"], "--cyclical hour is not valid"),
        (["--study", "none.yaml"], "Cannot read the study"),
        (["--nope"], "--nope"),
    ],
)
def test_a_bad_flag_ends_with_status_2_and_its_name(capsys, arguments, message):
    assert status("audit", "loans.csv", "--target", "default", *arguments) == 2
    assert message in capsys.readouterr().err


def test_a_failure_of_the_machine_ends_with_status_1(monkeypatch, capsys):
    def fail(prepared):
        raise OSError("No space left on device")

    monkeypatch.setattr(audit, "run", fail)
    assert status("audit", "loans.csv", "--target", "default") == 1
    assert capsys.readouterr().err == "Error: No space left on device\n"


@pytest.mark.parametrize("command", [["audit", "loans.csv", "--target", "default"], ["demo"]])
def test_a_failed_stage_ends_with_status_1_after_naming_the_report(command, monkeypatch, capsys):
    stages = [StageResult("seeds", failure="The seeds stage failed (an unexpected KeyError).")]
    monkeypatch.setattr("holdsup.flows.run.run_audit", lambda p, **_: AuditResult({}, p.summary, stages))
    assert status(*command) == 1
    said = capsys.readouterr()
    assert "Error: The seeds stage failed" in said.err
    assert said.out.splitlines()[-1].endswith("report.html")
    stages[0].failure = None
    assert status(*command) == 0


def test_lists_may_be_repeated_and_names_may_hold_commas(audited):
    given = ["--drop", "tenure, months,age", "--drop", "income", "--cyclical", "hour=24, month=12"]
    assert status("audit", "loans.csv", "--target", "default", *given) == 0
    assert audited[0].study.drop == ["tenure, months", "age", "income"]
    assert audited[0].study.cyclical == {"hour": 24, "month": 12}
    study = flags.study_from({"target": "y", "special": ["a, b=-1,-2,c=999", "c=998"]})
    assert study.special == {"a, b": [-1, -2], "c": [999, 998]}


def test_init_writes_a_study_that_audit_runs_with_flags_on_top_and_never_overwrites_one(audited):
    init = ["init", "loans.csv", "--target", "Default", "--cyclical", "hour=24", "--out", "studies/s.yaml"]
    assert status(*init) == 0
    assert "#   hour: cyclical (period 24)" in Path("studies/s.yaml").read_text()
    assert status("audit", "--study", "studies/s.yaml", "--seed", "4") == 0
    assert (audited[0].study.seed, audited[0].study.cyclical) == (4, {"hour": 24})
    assert status(*init, "--drop", "age") == 2
    assert load_study("studies/s.yaml").drop == []


def test_the_demos_prepare_their_tables(audited):
    assert status("demo") == status("demo", "health") == 0
    credit, health = audited
    assert (credit.summary.rows, credit.study.cyclical) == (4000, {"hour": 24, "month": 12})
    assert (health.summary.rows, health.summary.target) == (20190, "mdvis")
    assert health.train.groups is not None
    assert not credit.leakage + health.leakage


def test_the_demo_says_when_a_verdict_is_wrong():
    pairs = [
        ("income", "age", "inconclusive"),
        ("age", "loan_amount", "unsupported"),
        ("age", "hour", "holds"),
    ]
    findings = [Finding("interaction", (a, b), verdict, "") for a, b, verdict in pairs]
    assert [row[-1] for row in demo.beside_truth(findings, {"interactions"})] == ["missed", "right", "WRONG"]


def test_the_plain_numbers_of_a_wide_table_are_counted(capsys):
    loans = credit_portfolio(300)
    wide = loans.assign(
        blank=None, **{f"x{k}": loans.income.sample(frac=1, random_state=k).array for k in range(40)}
    )
    terminal.show_roles(prepare(wide, Study(target="default")).summary)
    names = [line.split("  ")[0] for line in capsys.readouterr().out.splitlines()]
    assert names[1:4] == ["default", "blank", "48 others"]


@pytest.mark.parametrize("name", ["[/bold]:smile:", "<script>", "=cmd()", "a\x1b[2Jb"])
def test_a_column_name_stays_text_in_the_terminal(capsys, name):
    summary = prepare(credit_portfolio(300).rename(columns={"age": name}), Study(target="default")).summary
    findings = [
        Finding("interaction", ("x", "y"), "unsupported", "Too small."),
        Finding("interaction", (name, "income"), "holds", f"{name} matters."),
    ]
    terminal.show_roles(summary)
    terminal.show_verdicts(AuditResult({}, summary, [StageResult("interactions", findings)]))
    terminal.complain(name)
    with terminal.progress() as listen:
        listen(Progress("bins", name, 1, 2, 0.5))
    out, err = capsys.readouterr()
    shown = name.replace("\x1b", "\\x1b")
    assert (out.count(shown), err.count(shown)) == (3, 2)
    assert "\x1b" not in out + err
    assert "1 fact holds." in out
    assert "Too small." not in out


def test_time_left_follows_the_pace_so_far():
    assert terminal.time_left(60, 0.2) == "about 4 min left"
    assert terminal.time_left(1, 0.001) == ""


def test_the_manual_names_every_command_and_every_flag_of_audit():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    names = [f"holdsup {name}" for name in COMMANDS]
    spelt = [flags.spelt(name) for name in inspect.signature(audit.command).parameters if name != "data"]
    assert {"--study", "--target", "--model-missing"} <= set(spelt)
    listed = "\n".join(line.split("|")[1] for line in manual.splitlines() if line.startswith("|"))
    assert set(spelt) - set(re.findall(r"`(--[a-z-]+)", listed)) == set()
    assert [name for name in names if name not in manual] == []
