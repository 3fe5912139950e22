import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(source, tmp_path, require, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip = [sys.executable, "-m", "pip"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    else:
        require(shutil.which("git") and (ROOT / ".git").exists(), "git and a clone")
        package = f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "env", symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": tmp_path / "env"})
    programs = Path(paths["scripts"])
    run(*pip, "--python", tmp_path / "env", "install", "--no-deps", package)
    # This lends the dependencies, but not the checkout: the .pth files of a lent folder are not read.
    Path(paths["purelib"], "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    where = run(programs / "python", "-c", "import carilab_stimuli as s; print(s.__file__)", cwd=tmp_path)
    assert str(tmp_path) in where

    printed = run(programs / "carilab", "demo", cwd=tmp_path)
    assert "run carilab-demo --participant p01" in printed.splitlines()[-1]
    report = (tmp_path / "carilab-demo" / "results" / "report.html").read_text(encoding="utf-8")
    assert "simulated" in report.partition("</style>")[2][:600].lower()
