"""The editor in a real browser, with real mouse and key events."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import expect

import carilab
from carilab_stimuli.io.landmark_files.tem import tem_text
from carilab_stimuli.io.reading import read_faces
from carilab_stimuli.landmarks.editor.album import Album
from carilab_stimuli.landmarks.editor.server import serving

expect.set_options(timeout=60_000)
VIEWPORT = {"width": 1280, "height": 800}
SETTLED = """words => new Promise((resolve, reject) => {
    const isSettled = () => document.body.ariaBusy === "false" && saved.textContent === words;
    const observer = new MutationObserver(() => isSettled() && resolve(observer.disconnect()));
    if (isSettled()) return resolve();
    observer.observe(document.body, { attributes: true, childList: true, subtree: true });
    AbortSignal.timeout(60000).onabort = () => reject(new Error(`The page says ${saved.textContent}`));
})"""


class Tab:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def __getitem__(self, selector):
        return self.page.locator(selector)

    @property
    def badge(self):
        return self["nav [aria-current=true] small"]

    def settle(self, saved="Saved"):
        # `expect` would look ever more rarely, and so wait up to twice as long as the page needs.
        self.page.evaluate(SETTLED, saved)

    def press(self, *keys, saved="Saved"):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle(saved)

    def on_disk(self, saved="Saved"):
        """The face that is open, as the other commands read it."""
        self.settle(saved)
        return read_faces([self.folder / self["#name"].inner_text()])[0]

    def on_screen(self, point):
        script = "([x, y]) => new DOMPoint(x, y).matrixTransform(canvas.getScreenCTM()).toJSON()"
        place = self.page.evaluate(script, [float(value) for value in point])
        return place["x"], place["y"]

    def click(self, point):
        self.page.mouse.click(*self.on_screen(point))

    def drag(self, start, by=(12, -7), release=True):
        start, end = self.on_screen(start), self.on_screen(np.add(start, by))
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        if release:
            self.page.mouse.up()


@pytest.fixture(scope="module")
def kept_page(chromium):
    """Opening a page costs Chromium more than most tests do, so each test's first tab is this one."""
    return chromium.new_page(viewport=VIEWPORT)


@pytest.fixture
def visit(chromium, kept_page):
    """`visit(url, folder)` opens a tab, which must meet no script error and ask no other server.

    A test that changes a page's clock or routes asks for one of its `own`.
    """
    errors, strays, free = [], [], [kept_page]
    with ExitStack() as tabs:

        def new_tab(url, folder, own=False):
            if free and not own:
                tabs.callback((page := free.pop()).goto, "about:blank")
            else:
                tabs.callback((page := chromium.new_page(viewport=VIEWPORT)).close)
            allowed = (url, "blob:", "data:")
            listeners = {
                "pageerror": lambda error: errors.append(error),
                "request": lambda request: request.url.startswith(allowed) or strays.append(request.url),
            }
            for event, listener in listeners.items():
                page.on(event, listener)
                tabs.callback(page.remove_listener, event, listener)
            page.goto(url)
            (tab := Tab(page, folder)).settle()
            return tab

        yield new_tab
    assert (errors, strays) == ([], [])


@pytest.fixture
def edit(visit):
    """`edit(folder)` starts an editor and opens it."""
    with ExitStack() as editors:
        yield lambda folder, like=None, own=False: visit(
            editors.enter_context(serving(Album([folder], like))).url, folder, own
        )


@pytest.fixture
def start_command():
    """`start_command(folder)` gives the process and its address. Any further words go before the command."""
    with ExitStack() as processes:

        def start(folder, *before):
            command = [*before, sys.executable, "-m", "carilab", "landmarks", "edit", folder, "--no-browser"]
            process = processes.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            processes.callback(process.kill)
            return process, process.stdout.readline().split()[-1]

        yield start


@pytest.fixture(scope="session")
def _fitted(examples, faces, copy_faces, cache, tmp_path_factory):
    folder = copy_faces(faces[20:23], tmp_path_factory.mktemp("fitted"), landmarks=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CARILAB_CACHE", str(cache))
        carilab.auto_landmarks(folder, examples)
    return folder


@pytest.fixture
def fitted(_fitted, tmp_path):
    """Three photos with automatic landmarks."""
    return shutil.copytree(_fitted, tmp_path / "fitted")


@pytest.fixture
def lab(faces, copy_faces, tmp_path):
    """Three photos with a lab's own landmarks."""
    return copy_faces(faces[:3], tmp_path / "lab")


@pytest.fixture(scope="session")
def spoil():
    def write(folder, face, points):
        (folder / face.landmark_file.name).write_text(
            tem_text(points, face.lines if len(points) > 188 else ())
        )

    return write


@pytest.fixture(scope="session")
def moved():
    return lambda before, after: set(np.flatnonzero(np.abs(after - before).max(axis=1) > 0.01))


@pytest.fixture(scope="session")
def files():
    return lambda folder: {file.name: file.read_bytes() for file in folder.iterdir()}
