import numpy as np
import pytest

from carilab_stimuli.geometry.procrustes import similarity
from carilab_stimuli.landmarks.placing.portrait import EYES, FRAME, SIZE
from carilab_stimuli.landmarks.placing.template import inner_lips
from carilab_stimuli.landmarks.placing.variants.expression import reshaped, smiling


@pytest.mark.parametrize("seed", range(12))
def test_points_move_with_the_pixels_under_them(faces, seed):
    shape = similarity(faces[seed].points[:2], EYES)(faces[seed].points)
    points, random = FRAME(shape), np.random.default_rng(seed)
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]]
    watched = [0, 55, 90, 106, 129]
    spots = sum(np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 8) for x, y in points[watched])
    portrait = (255 * np.dstack([0 * spots, 0 * spots, spots.clip(0, 1)])).astype(np.uint8)
    portrait, moved = reshaped(*smiling(portrait, points, inner_lips(shape), random), random, 0.35)
    blue = portrait[..., 2].astype(int) - portrait[..., 0]
    for point in moved[watched]:
        nearby = blue * (np.hypot(columns - point[0], rows - point[1]) < 10)
        assert np.unravel_index(nearby.argmax(), nearby.shape)[::-1] == pytest.approx(point, abs=1.5)
    assert np.abs(moved - points).max() > 4


def test_lips_part_the_right_way_even_where_a_face_has_them_crossed(faces):
    shape = similarity(faces[0].points[:2], EYES)(faces[0].points)
    lips, points = inner_lips(shape), FRAME(shape)
    points[99:104] = points[94:99] - (0, 1)
    blank = np.zeros((*SIZE[::-1], 3), np.uint8)
    smiles = [smiling(blank, points, lips, np.random.default_rng(seed))[1] for seed in range(10)]
    gaps = [smile[101, 1] - smile[96, 1] for smile in smiles]
    assert min(gaps) > -2
    assert np.median(gaps) > 8
