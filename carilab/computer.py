"""Trying a computer before the first participant."""

from pathlib import Path
from typing import TYPE_CHECKING

from carilab_protocols.files import user_path
from carilab_protocols.folder import StudyFolder

if TYPE_CHECKING:
    from carilab_experiment.check.findings import ComputerCheck


def check_computer(
    study: str | Path | None = None, *, windowed: bool = False, keys: bool = True
) -> "ComputerCheck":
    """Try this computer's screen, keys and timing in a session's own window. Writes nothing.

    Each of the result's `findings` has a `topic`, a `verdict` ("ok", "note" or "change"), a `text` and a
    `remedy`. Its `changes` are those that would spoil a session.

    Parameters
    ----------
    study
        A study's folder, to try its own screen, keys, durations, picture size, fonts and trigger port.
    windowed
        A window, not the whole screen.
    keys
        Whether somebody is there to press keys, click and look at the screen.

    Examples
    --------
    >>> [finding.remedy for finding in carilab.check_computer("my-study").changes]
    ['Write 53 in its place in study.toml, or give the screen another refresh rate.']
    """
    from carilab_experiment.check.computer import check

    return check(None if study is None else StudyFolder(user_path(study)), windowed, keys)
