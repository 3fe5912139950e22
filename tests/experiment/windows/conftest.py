"""Tests that only Windows can run. `.ci/wine` runs them with Windows Python under Wine."""

import ctypes
import sys
from contextlib import contextmanager

import pytest

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]

EXTENDED, RELEASED, LEFT_DOWN, LEFT_UP, SHARE_READING = 1, 2, 2, 4, 1
# The virtual key, the scan code and the flags that a keyboard sends. The keypad's are without Num Lock.
KEYS = {
    "space": (0x20, 0x39, 0),
    "Escape": (0x1B, 0x01, 0),
    "Return": (0x0D, 0x1C, 0),
    "End": (0x23, 0x4F, EXTENDED),
    "Left": (0x25, 0x4B, EXTENDED),
    "Right": (0x27, 0x4D, EXTENDED),
    "KP_End": (0x23, 0x4F, 0),
    "KP_Down": (0x28, 0x50, 0),
    "KP_Left": (0x25, 0x4B, 0),
    "KP_3": (0x63, 0x51, 0),
}


@pytest.fixture
def screen():
    """The desktop that is there."""
    return lambda: "desktop"


@pytest.fixture
def desk_type(desk_type):
    user32 = ctypes.windll.user32
    ctypes.windll.shcore.SetProcessDpiAwareness(2)

    class WindowsDesk(desk_type):
        def do(self, action, *words):
            if action == "mousemove":
                user32.SetCursorPos(*map(int, words))
            elif action == "click":
                user32.mouse_event(LEFT_DOWN, 0, 0, 0, 0)
                user32.mouse_event(LEFT_UP, 0, 0, 0, 0)
            else:
                (name,) = words
                key, scan_code, flags = KEYS.get(name) or (ord(name.upper()), 0, 0)
                for release in {"key": [0, RELEASED], "keydown": [0], "keyup": [RELEASED]}[action]:
                    user32.keybd_event(key, scan_code, flags | release, 0)

    return WindowsDesk


@pytest.fixture
def in_excel():
    """`with in_excel(path):` holds a file as Excel does: others may read it, and nothing else."""
    import _winapi

    @contextmanager
    def hold(path):
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        create = ctypes.windll.kernel32.CreateFileW
        create.restype = ctypes.c_ssize_t
        handle = create(str(path), ctypes.c_uint(access), SHARE_READING, None, _winapi.OPEN_EXISTING, 0, None)
        assert handle != -1, ctypes.WinError()
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)

    return hold
