"""How likely a fit is to need correcting.

Each part of the face is judged alone, by two signs: fits from different starts disagree on it, or what lies
under its points is like that part of no example. The examples include smiles, glasses and other lights, so a
photo is not doubted merely for coming from another lab.
"""

import numpy as np
from scipy.spatial.distance import cdist

from carilab_stimuli.arrays import Indices, Matrix, Points
from carilab_stimuli.geometry.procrustes import similarity
from carilab_stimuli.landmarks.placing.descriptors import BRIGHTNESS_BINS, Pyramid, describe
from carilab_stimuli.landmarks.placing.portrait import FRAME

_PARTS = np.array(
    [
        (-0.5, -0.35, 0.018),  # the brows
        (0.5, -0.35, 0.018),
        (-0.5, 0, 0.010),  # the eyes
        (0.5, 0, 0.010),
        (0, 0.6, 0.012),  # the nose
        (0, 1.12, 0.013),  # the mouth
        (0, 1.9, 0.03),  # the chin
    ]
)
"""In eye units: each part's x and y, and the scatter between fits at which it is doubtful."""
_CENTRES, _DOUBTFUL_SCATTER = _PARTS[:, :2], _PARTS[:, 2]
_CHIN = len(_PARTS) - 1
_REACH = 0.45
_DOUBTFUL_UNLIKENESS = 0.55
"""One minus the correlation with the most similar examples."""
_MOST_SIMILAR = 3


def _parts_of(places: Points) -> Indices:
    """The part of each place, or -1."""
    distances = cdist(places, _CENTRES)
    return np.where(distances.min(axis=1) < _REACH, distances.argmin(axis=1), -1)


def _looked_at(mean: Points) -> tuple[Indices, Indices]:
    """Rows of the shape with `_CENTRES` below it, and their parts. Beards and masks leave no usual chin."""
    parts = _parts_of(np.vstack([mean, _CENTRES]))
    rows = np.flatnonzero((parts >= 0) & (parts != _CHIN))
    return rows, parts[rows]


def looks(levels: Pyramid, points: Points, mean: Points) -> Matrix:
    """The pattern of edges under the points of the brows, eyes, nose and mouth, as rows of length 1."""
    pose = similarity(mean, points)
    places = np.vstack([pose.inverse()(points), _CENTRES])[_looked_at(mean)[0]]
    patterns = describe(levels, pose, places, 48, 0.08)[:, :BRIGHTNESS_BINS]
    patterns = patterns - patterns.mean(axis=1, keepdims=True)
    return patterns / (np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-6)


def doubt_of(fits: Points, seen: Matrix, examples: Matrix, mean: Points) -> float:
    """From (k, n, 2) `fits` to one portrait, the `looks` of their average, and those of some `examples`."""
    scatter = np.linalg.norm(fits - fits.mean(axis=0), axis=2).mean(axis=0) / abs(FRAME.scale)
    parts = _parts_of(mean)
    signs = [scatter[parts == part].mean() / _DOUBTFUL_SCATTER[part] for part in set(parts) - {-1}]
    likeness, parts = np.einsum("epd,pd->ep", examples, seen), _looked_at(mean)[1]
    for part in set(parts):
        best = np.sort(likeness[:, parts == part].mean(axis=1))[-_MOST_SIMILAR:]
        signs.append((1 - best.mean()) / _DOUBTFUL_UNLIKENESS)
    return float(max(signs))
