"""Sessions in a real window of Windows, where pyglet is another version with other faults."""

import ctypes
import json
import subprocess
import sys

import pytest

from carilab_experiment.materials import read_materials
from carilab_experiment.window.layout import lay_out

# Notes what a flip calls, in order, how the process treats the display's scale, and whether noise is drawn
# pixel for pixel. That is read back from OpenGL, since Wine leaves pyglet's windows black on Xvfb.
TRACE = """
import ctypes, json, pathlib, sys
from PIL import Image
from carilab_experiment.window.psychopy_window import open_window

calls = []

def noting(name, function):
    return lambda: (calls.append(name), function())

ctypes.windll.dwmapi.DwmFlush = noting("wait", ctypes.windll.dwmapi.DwmFlush)
with open_window(1, sys.argv[1] == "windowed", 128) as window:
    import pyglet.window.win32

    pyglet.window.win32._dwmapi.DwmFlush = ctypes.windll.dwmapi.DwmFlush
    window._handle.context.flip = noting("swap", window._handle.context.flip)
    calls.clear()
    window.flip(None)
    window.load("noise", noise := Image.effect_noise(window.size, 60).convert("RGB"))
    window._stimuli["noise"].draw()
    is_exact = window._window._getFrame(buffer="back").tobytes() == noise.tobytes()
    awareness = ctypes.c_int()
    ctypes.windll.shcore.GetProcessDpiAwareness(None, ctypes.byref(awareness))
    pathlib.Path(sys.argv[2]).write_text(json.dumps([calls, awareness.value, is_exact]))
"""


def screen_size():
    return tuple(map(ctypes.windll.user32.GetSystemMetrics, (0, 1)))


def test_a_session_by_keys_keypad_and_clicks_outlasts_a_kill(make_study, desk, rows_of):
    folder = make_study(faces=["Zoë", "成龙"], names={"成龙": "Jackie"})
    sitter = desk(folder)
    sitter.answer("consent:y", "instructions:space", "familiarity:y", "humour:")
    layout, _ = lay_out(read_materials(folder), screen_size(), screen_size()[0])
    last = layout.pictures(4, numbered=True)[-1]
    sitter.do("mousemove", last.right - 3, last.bottom - 3)
    sitter.do("click")
    sitter.answer("likeness:End")
    assert sitter.stays()
    sitter.do("key", "KP_Down")
    sitter.answer("familiarity:")
    sitter.process.kill()
    sitter.end()

    sitter = desk(folder)
    sitter.answer("same_person:y", "resume:space", "instructions:space", "familiarity:y", "humour:")
    sitter.do("keydown", "KP_3")
    sitter.answer("likeness:")
    sitter.do("keydown", "KP_3")  # As a held key repeats.
    assert sitter.stays()
    sitter.do("keyup", "KP_3")
    sitter.do("key", "KP_End")
    sitter.answer("debriefing:space")
    assert sitter.end() == 0
    rows = rows_of(folder.logs()[0])
    assert [row["position"] for row in rows] == ["", "4", "2", "", "3", "1"]
    assert rows[0]["screen_px"] == "{}x{}".format(*screen_size())


@pytest.mark.parametrize(("mode", "expected"), [("windowed", ["swap", "wait"]), ("full screen", ["swap"])])
def test_an_onset_is_stamped_after_the_swap_and_pixels_are_the_screens_own(mode, expected, tmp_path):
    # Not through a pipe, which Wine's desktop would inherit and keep open.
    subprocess.run([sys.executable, "-c", TRACE, mode, tmp_path / "trace"], check=True, timeout=120)
    assert json.loads((tmp_path / "trace").read_text()) == [expected, 2, True]


def test_the_check_hears_every_key_and_tells_the_arrows_from_the_keypad(desk_for):
    sitter = desk_for("check")
    sitter.answer("space:space", "y:y", "n:n", "1:KP_End", "2:2", "3:KP_3", "4:KP_Left", "left:KP_Left")
    assert sitter.stays()
    sitter.do("key", "Left")
    sitter.answer("right:Right", "enter:Return", "click:")
    sitter.do("mousemove", *(0.8 * length for length in screen_size()))
    sitter.do("click")
    sitter.answer("circle:y")
    sitter.end()
    assert "These keys work" in sitter.output
    assert "A click lands" in sitter.output
    assert "may stretch" not in sitter.output
