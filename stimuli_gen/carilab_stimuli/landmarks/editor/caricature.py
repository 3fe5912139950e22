"""The caricature beside the photo. It is of shape alone, which needs no trained model.

Unlike a stimulus it is not unfolded, since that would smooth over the misplaced point that it is to show.
"""

import cv2

from carilab_stimuli.arrays import Image, Points
from carilab_stimuli.geometry.framing import placement
from carilab_stimuli.geometry.procrustes import Similarity, similarity
from carilab_stimuli.geometry.smooth_warp import SmoothWarp
from carilab_stimuli.landmarks.placing.portrait import chain
from carilab_stimuli.model.appearance import AppearanceModel
from carilab_stimuli.render.canvas import Canvas

SIZE = (500, 600)
ENLARGEMENT = 1.2
EXAGGERATION = 1.0


def caricature(photo: Image, points: Points, norm: AppearanceModel) -> Image:
    """The face at `points` of the photo, upright, and further from the mean shape of `norm`."""
    centre = complex(*SIZE) / 2
    place = chain(placement(norm.frame.mean, SIZE), Similarity(ENLARGEMENT, (1 - ENLARGEMENT) * centre))
    aligned = norm.align(points)
    veridical, exaggerated = place(aligned), aligned.copy()
    deviation = norm.modelled_shape.of(aligned[norm.modelled] - norm.mean_shape, norm.mean_shape)
    exaggerated[norm.modelled] += EXAGGERATION * deviation
    warp, target = SmoothWarp(veridical, norm.modelled, SIZE), place(exaggerated)
    mesh = warp.map(warp.moved((target - veridical)[norm.modelled]))
    canvas = Canvas.of(photo, similarity(veridical, points), SIZE, veridical[norm.frame.outline])
    return cv2.cvtColor(mesh.warp(canvas.image, canvas.from_picture(warp.vertices)), cv2.COLOR_RGBA2RGB)
