"""A study on the stand-in for JATOS, and scripted people who take part in it."""

import runpy
from contextlib import ExitStack
from pathlib import Path

import pytest

import carilab

Jatos = runpy.run_path(str(Path(__file__).with_name("stand_in") / "server.py"))["Jatos"]
CODES = {"completion_code": "DONE123", "no_consent_code": "NOPE456", "unfit_code": "TINY789"}


class Site:
    """A packed study on a server. `browsers` has each scripted person's localStorage."""

    def __init__(self, folder, jatos, scratch):
        self.folder, self.jatos, self.scratch, self.browsers = folder, jatos, scratch, {}
        self.pack()

    def pack(self):
        self.packed = carilab.online_pack(self.folder.root, self.scratch / "study.jzip")
        self.jatos.import_study(self.packed.archive)

    def prolific_id(self, number):
        return f"5f{number:022x}"

    def link(self, number=1):
        return self.jatos.link(self.prolific_id(number))

    def together(self, numbers, browser="own", address=None, **habits):
        """A visit of each of these people, all at once. `browser=None` is one whose storage is blocked."""
        visits = [
            {
                "address": address or self.link(number),
                "stored": browser and self.browsers.get((number, browser), {}),
                "seed": number,
                **habits,
            }
            for number in numbers
        ]
        results = self.jatos.node("visits.mjs", self.scratch / "modules", visits=visits)
        self.browsers |= {(one, browser): made["stored"] for one, made in zip(numbers, results, strict=True)}
        return results

    def visit(self, number=1, **options):
        return self.together([number], **options)[0]

    def crowd(self, seed, **habits):
        """People on a simulated `network`, whose clock is so quick that jatos.js keeps its own patience."""
        return self.jatos.node(
            "crowd.mjs", self.scratch, link=self.jatos.link(), seed=seed, patience={}, **habits
        )

    def export(self, name="results.zip", only=None):
        return self.jatos.export(self.scratch / name, only)

    def imported(self, name="results.zip", only=None):
        return carilab.online_import(self.folder.root, self.export(name, only))

    def status(self):
        return carilab.study_status(self.folder.root)

    def files(self):
        paths = (
            path for path in self.folder.root.rglob("*") if path.is_file() and ".locks" not in path.parts
        )
        return {path.relative_to(self.folder.root).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def put_online(make_study, quick, tmp_path_factory):
    with ExitStack() as running:

        def put(protocol="gibson2005", faces=2, online=(), session=(), prolific=True, **changes):
            online = {"participants": 8, **(CODES if prolific else {}), **dict(online)}
            folder = make_study(protocol, faces, online=online, session=quick | dict(session), **changes)
            patience = {"httpRetryWait": 10, "channelSendingTimeoutTime": 1500}
            jatos = running.enter_context(Jatos(**patience))
            return Site(folder, jatos, tmp_path_factory.mktemp("site"))

        yield put


@pytest.fixture
def site(put_online):
    """The paper's study with two faces: each is asked about two or three times."""
    return put_online()


@pytest.fixture(scope="session")
def times_in(rows_of):
    """The reaction times in a log. The scripts draw them, so they tell every answer from the others."""
    return lambda log: [float(row["rt_s"]) for row in rows_of(log) if row["rt_s"]]


@pytest.fixture(scope="session")
def times_given():
    return lambda *visits: [one["rt_s"] for visit in visits for one in visit["given"] if "rt_s" in one]
