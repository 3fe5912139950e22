"""The marker: what was learnt from a set of faces, applied to a new photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from carilab_stimuli.arrays import Indices, Lines, Matrix, Points
from carilab_stimuli.geometry.procrustes import Similarity, similarity
from carilab_stimuli.landmarks.placing.cascade import Stage
from carilab_stimuli.landmarks.placing.descriptors import Pyramid, pyramid
from carilab_stimuli.landmarks.placing.detection import LIKELY, SURE, find_faces
from carilab_stimuli.landmarks.placing.doubt import doubt_of, looks, unlikeness_of_parts
from carilab_stimuli.landmarks.placing.portrait import EYES, FRAME, Photo, chain, mirrored

DEVIATION_GAIN = 1.03
"""Regression pulls every face towards the mean, and so takes away what a caricature exaggerates."""
CONFIRMING_DOUBT = 1.8
"""Fits to what is no face have more: from 2.2 on gravel and in noise."""
_COARSE_STAGES = 2
_STARTS = (Similarity(1.04 + 0.04j, 0.04j), Similarity(0.96 - 0.04j, -0.04j))


@dataclass(frozen=True, eq=False)
class Fit:
    points: Points
    doubt: float
    """Above 1, the points are likely to need correcting."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """What a photo shows, as poses from eye units to its pixels."""

    faces: list[Similarity]
    possible_faces: list[Similarity]


@dataclass(frozen=True, eq=False)
class Marker:
    mean: Points
    """In eye units."""
    lines: Lines
    mirror_order: Indices
    stages: tuple[Stage, ...]
    usual_looks: Matrix
    """The `looks` of some of the examples."""

    def find(self, photo: Photo) -> Sighting:
        """Where the finder is unsure, a face counts only if the template fits it."""
        faces, others = [], []
        for rank, found in enumerate(find_faces(photo)):
            trusted = found.score >= (SURE if rank else LIKELY)
            if trusted or self.fit(photo, found.pose).doubt < CONFIRMING_DOUBT:
                faces.append(found.pose)
            elif found.score >= LIKELY:
                others.append(found.pose)
        return Sighting(faces, others)

    def fit_from_eyes(self, photo: Photo, eyes: Points) -> Fit:
        """`eyes` holds the pupil on the left of the upright face, then the other."""
        return self.fit(photo, similarity(EYES, eyes))

    def fit(self, photo: Photo, pose: Similarity) -> Fit:
        """The average of several fits, to the face and to its mirror image."""
        portrait = photo.portrait(pose)
        levels = pyramid(portrait)
        sides = [levels, pyramid(cv2.flip(portrait, 1))] if len(self.mirror_order) else [levels]
        fits = self._descend(sides, np.array([FRAME(start(self.mean)) for start in _STARTS]), self.stages)
        points = fits.mean(axis=0)
        refits = self._descend(sides, points[None], self.stages[_COARSE_STAGES:])
        unlikeness = unlikeness_of_parts(looks(levels, points, self.mean), self.usual_looks, self.mean)
        doubt = doubt_of(fits, refits, unlikeness, self.mean)
        average_face = similarity(self.mean, points)(self.mean)
        points = average_face + DEVIATION_GAIN * (points - average_face)
        return Fit(chain(FRAME.inverse(), pose)(points), round(doubt, 2))

    def _descend(self, sides: Sequence[Pyramid], starts: Points, stages: Sequence[Stage]) -> Points:
        """A fit from each start on each side: the portrait and, if the template allows, its mirror image."""
        portraits = [side for side in sides for _ in starts]
        shapes = np.vstack([starts, mirrored(starts)[:, self.mirror_order]]) if sides[1:] else starts
        for stage in stages:
            shapes = stage.improve(portraits, shapes, self.mean)
        if sides[1:]:
            shapes[len(starts) :, self.mirror_order] = mirrored(shapes[len(starts) :])
        return shapes
