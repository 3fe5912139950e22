"""From plain photos to landmarks."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from carilab_protocols.errors import attempt
from carilab_protocols.files import user_path

if TYPE_CHECKING:
    from carilab_stimuli.landmarks.automatic import Marked
    from carilab_stimuli.landmarks.editor.album import Edited

Photos = str | Path | Iterable[str | Path]


def _paths(photos: Photos) -> list[Path]:
    return [user_path(photo) for photo in ([photos] if isinstance(photos, str | os.PathLike) else photos)]


def auto_landmarks(photos: Photos, like: str | Path) -> "Marked":
    """Write a `.tem` beside each photo that has no landmarks, in the template of the faces in `like`.

    Parameters
    ----------
    photos : a folder, a photo, or several of either.
    like : a folder of landmarked photos, a `.tps`, imglab or CSV file, or "embedded".

    Returns
    -------
    Each new fit's doubt. A photo that can't be marked, or shows several faces, does not stop the rest: it
    is named in `faults`. One that only may show a second face is marked, and named in `remarks`.

    Examples
    --------
    >>> carilab.auto_landmarks("photos", like="london").doubts
    """
    from carilab_stimuli.embedded import faces_folder
    from carilab_stimuli.landmarks.automatic import mark_photos

    return mark_photos(_paths(photos), faces_folder(like))


def edit_landmarks(
    photos: Photos, like: str | Path | None = None, *, port: int = 0, browser: bool = True
) -> "Edited":
    """Open the editor in the browser, and wait until the user presses Finish or Ctrl+C.

    Parameters
    ----------
    photos : a folder, a photo, or several of either.
    like : the training set, in any form that `auto_landmarks` takes. The photos are checked against these
        faces, caricatured from their average, and fitted from them after two clicks on the eyes. Without
        it, fits come from what `auto_landmarks` learnt for these photos, and the photos themselves or the
        embedded faces stand in for the rest.
    port : the port on this computer. 0 takes any free one.
    browser : whether to open the page, or only print its address.

    Returns
    -------
    The photos whose landmarks were `saved`, and those still `unreviewed`.

    Examples
    --------
    >>> carilab.edit_landmarks("photos", like="london").unreviewed
    """
    from carilab_protocols.loopback import open_in_browser
    from carilab_stimuli.embedded import faces_folder
    from carilab_stimuli.landmarks.editor.album import Album
    from carilab_stimuli.landmarks.editor.server import serving

    album = Album(_paths(photos), None if like is None else faces_folder(like))
    for fault in album.faults:
        print(f"Left out: {fault}")
    with serving(album, port) as editor, suppress(KeyboardInterrupt):
        print(f"The editor is at {editor.url}\nTo stop, press Finish there or Ctrl+C here.", flush=True)
        if browser:
            open_in_browser(editor.url)
        while not editor.finished.wait(0.2):  # On Windows an endless wait is deaf to Ctrl+C.
            pass
    return album.summary()


def fetch_london(
    folder: str | Path = "london", *, archive: str | Path | None = None, info: str | Path | None = None
) -> Path:
    """Download the London set, with its faces table, and its licence and credit in CREDIT.txt.

    Parameters
    ----------
    folder : where to put it. Files that are there stay.
    archive, info : a neutral_front.zip and a london_info.csv that were downloaded by hand. With `archive`
        nothing is downloaded. If only the table cannot be had, that is printed, and the photos are kept.

    Examples
    --------
    >>> carilab.fetch_london("london")
    """
    from carilab_stimuli.io import download

    folder = user_path(folder)
    download.fetch(download.LONDON, folder, None if archive is None else user_path(archive))
    if info is not None:
        download.fetch_table(download.LONDON, folder, user_path(info))
    elif archive is None and (fault := attempt(partial(download.fetch_table, download.LONDON), folder)):
        print(fault)
    return folder
