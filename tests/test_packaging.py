import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import holdsup.kernels

ROOT = Path(__file__).parent.parent
LAYERS = ["cli", "deployments", "flows", "kernels", "report", "tasks"]


def test_the_wheel_holds_every_source_file_and_its_command_runs_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, source / layer, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    wanted = {f"holdsup/{path.relative_to(source).as_posix()}" for path in source.glob("*/**/*.*")}
    wanted.remove("holdsup/deployments/Dockerfile.dockerignore")  # An image is built from the checkout.
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted - set(wheel.namelist()) == set()
        wheel.extractall(tmp_path / "site")
    script = "import holdsup.cli.main as cli; print(cli.__file__); cli.main(['--help'])"
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path / "site", capture_output=True, text=True
    )
    assert run.returncode == 0
    assert str(Path("site", "holdsup", "cli")) in run.stdout
    assert "audit" in run.stdout


def test_every_public_kernel_loads():
    assert [
        getattr(holdsup.kernels, name).__name__ for name in holdsup.kernels.__all__
    ] == holdsup.kernels.__all__
