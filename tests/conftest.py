import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from carilab_stimuli.embedded import EMBEDDED_FACES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has all that any test needs, once ../shared is there. A skip would then hide a check."""
    report = yield
    if report.skipped and os.environ.get("CI") and SHARED.is_dir():
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of real faces and reference data, which is not part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("needs the real faces and reference data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def require():
    """`require(found, what)` skips a test that lacks a screen or a browser. In CI it fails the test."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="module")
def chromium(require):
    """It ends with its module, since no other event loop can run beside Playwright's."""
    from playwright.sync_api import sync_playwright

    program = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def cli():
    """`cli(*words)` runs the real command line, and never lets a traceback pass."""

    def run(*words, ok=True, **options):
        command = [sys.executable, "-m", "carilab", *map(str, words)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == ok, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder with 24 of the embedded faces. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("faces") / "photos"
    folder.mkdir()
    for file in sorted(EMBEDDED_FACES.glob("sample_*"))[:48]:
        shutil.copy(file, folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keeps what `landmarks auto` learns in the tests out of the user's cache."""
    os.environ["CARILAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))
