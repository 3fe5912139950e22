"""How likely a fit is to need correcting.

Each part of the face is judged alone, and the worst sign counts: fits from different starts disagree on it,
fitting again moves it on, it lies far from its usual place, or what lies under its points is like that part
of no example. The examples include smiles, glasses and other lights, so a photo is not doubted merely for
coming from another lab.
"""

import numpy as np
from scipy.spatial.distance import cdist

from carilab_stimuli.arrays import Indices, Matrix, Points
from carilab_stimuli.geometry.procrustes import align, similarity
from carilab_stimuli.landmarks.placing.descriptors import BRIGHTNESS_BINS, Pyramid, describe
from carilab_stimuli.landmarks.placing.portrait import FRAME

_PARTS = np.array(
    [
        (-0.5, -0.35, 0.021, 0.024, 0.15),  # the brows
        (0.5, -0.35, 0.021, 0.024, 0.15),
        (-0.5, 0, 0.010, 0.012, 0.15),  # the eyes
        (0.5, 0, 0.010, 0.012, 0.15),
        (0, 0.6, 0.012, 0.014, 0.15),  # the nose
        (0, 1.12, 0.014, 0.019, 0.15),  # the mouth
        (0, 1.9, 0.035, 0.035, 0.3),  # the chin
    ]
)
"""In eye units: each part's x and y, and the scatter, drift and displacement at which it is doubtful."""
_CENTRES, _LIMITS = _PARTS[:, :2], _PARTS[:, 2:]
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


def doubt_of_shape(fits: Points, refitted: Points, mean: Points) -> float:
    """From (k, n, 2) `fits` to one portrait, and where fitting again took their average."""
    points, parts = fits.mean(axis=0), _parts_of(mean)
    scatter = np.linalg.norm(fits - points, axis=2).mean(axis=0) / abs(FRAME.scale)
    drift = np.linalg.norm(refitted - points, axis=1) / abs(FRAME.scale)
    inner = np.flatnonzero((parts >= 0) & (parts != _CHIN))
    displacement = align(points, mean, inner if len(inner) > 2 else slice(None)) - mean
    worst = 0.0
    for part in set(parts) - {-1}:
        own = parts == part
        signs = scatter[own].mean(), drift[own].mean(), np.linalg.norm(displacement[own].mean(axis=0))
        worst = max(worst, float(np.max(signs / _LIMITS[part])))
    return worst


def doubt_of_looks(seen: Matrix, examples: Matrix, mean: Points) -> float:
    """From the `looks` of a fit, and those of some `examples`."""
    likeness, parts = np.einsum("epd,pd->ep", examples, seen), _looked_at(mean)[1]
    best = [np.sort(likeness[:, parts == part].mean(axis=1))[-_MOST_SIMILAR:].mean() for part in set(parts)]
    return float(1 - min(best)) / _DOUBTFUL_UNLIKENESS
