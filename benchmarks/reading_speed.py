"""CPU time of reading users' files, against that of decoding them alone. All the files are made up.

python benchmarks/reading_speed.py
"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pillow_heif

from carilab_analysis.loading import load_dataset
from carilab_analysis.reading.inputs import find_inputs
from carilab_stimuli.embedded import EMBEDDED_FACES
from carilab_stimuli.io.photos import read_photo
from carilab_stimuli.io.reading import read_faces

TRIALS = 100
LONG = 'question = "q"\ncolumns = { face = "img", response = "key" }'


def compare(what: str, ours: Callable[[], object], alone: Callable[[], object]) -> None:
    seconds = []
    for work in (ours, alone):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    print(f"{what}: {seconds[0]:.2f} s; decoding alone {seconds[1]:.2f} s")


def heic(folder: Path) -> None:
    photo, path = PIL.Image.open(EMBEDDED_FACES / "sample_01.jpg").resize((3024, 4032)), folder / "a.heic"
    p3 = {"color_primaries": 12, "transfer_characteristics": 13}
    pillow_heif.from_pillow(photo).save(path, tile_size=512, enc_params={"preset": "ultrafast"}, **p3)
    for reduction in (1, 4):
        compare(
            f"a 12-megapixel HEIC in Display P3, at 1/{reduction} size",
            lambda reduction=reduction: read_photo(path, reduction),
            lambda: pillow_heif.open_heif(path).data,
        )


def landmarks(folder: Path, count: int) -> None:
    points = read_faces([EMBEDDED_FACES / "sample_01.jpg"])[0].points.ravel()
    pd.DataFrame([points] * count, [f"{n}.jpg" for n in range(count)]).to_csv(folder / "a.csv", header=False)
    for number in range(count):
        PIL.Image.new("L", (8, 8)).save(folder / f"{number}.jpg")
    compare(
        f"{count:,} faces in a table without a header",
        lambda: read_faces([folder]),
        lambda: (
            pd.read_csv(folder / "a.csv"),
            [PIL.Image.open(path).close() for path in folder.glob("*.jpg")],
        ),
    )


def logs(folder: Path, people: int) -> None:
    keys, faces = (
        np.random.default_rng(0).choice(["z", "m"], (people, TRIALS)),
        [f"f{n}" for n in range(TRIALS)],
    )
    tables = [pd.DataFrame({"img": faces, "key": row}) for row in keys]
    for number, table in enumerate(tables):
        (folder / "logs" / f"p{number}").mkdir(parents=True)
        table.to_csv(folder / "logs" / f"p{number}" / "data.csv")
    (folder / "a.json").write_text("\n".join(table.to_json(orient="records") for table in tables))
    pd.DataFrame(keys, columns=faces).to_csv(folder / "wide.csv")
    kinds = {
        "logs": (LONG, lambda: [pd.read_csv(path) for path in folder.glob("logs/*/*")]),
        "a.json": (LONG, lambda: list(map(json.loads, (folder / "a.json").read_text().splitlines()))),
        "wide.csv": (f'question = "q"\nfaces = {faces}', lambda: pd.read_csv(folder / "wide.csv")),
    }
    for name, (mapping, alone) in kinds.items():
        (folder / "map.toml").write_text(mapping)
        compare(
            f"{people * TRIALS:,} answers in {name}",
            lambda name=name: load_dataset(find_inputs([folder / name], folder / "map.toml")),
            alone,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        heic(Path(tempfile.mkdtemp(dir=scratch)))
        for size in (200, 2000):
            landmarks(Path(tempfile.mkdtemp(dir=scratch)), size)
            logs(Path(tempfile.mkdtemp(dir=scratch)), size)
