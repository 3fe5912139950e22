"""Files that another program has open, which Windows lets nobody replace or delete."""

import shutil
import threading
from contextlib import ExitStack

import pytest

import carilab
from carilab import CarilabError
from carilab_experiment.store.locks import claim_participant
from carilab_protocols.files import write_atomically
from carilab_protocols.folder import StudyFolder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def analysed(make_study):
    folder = make_study()
    carilab.simulate(folder.root, 4)
    carilab.analyse(folder.root)
    return folder


@pytest.mark.parametrize("held", ["counts.csv", "tests.csv", "figure_9.svg"])
def test_with_one_result_held_none_changes_and_the_held_one_is_named(analysed, in_excel, tmp_path, held):
    folder = StudyFolder(shutil.copytree(analysed.root, tmp_path / "study"))
    # As an analysis of more parts leaves them. The next analysis removes both.
    for name in "figure_8.svg", "figure_9.svg":
        shutil.copy(folder.results / "figure.svg", folder.results / name)
    carilab.simulate(folder.root, 5)
    before = contents(folder.results)
    with in_excel(folder.results / held), pytest.raises(CarilabError, match=f"{held}: cannot be replaced"):
        carilab.analyse(folder.root)
    assert contents(folder.results) == before


def test_a_held_simulated_log_is_not_left_among_newer_ones(make_study, in_excel):
    folder = make_study()
    last = carilab.simulate(folder.root, 3, seed=1)[-1]
    before = contents(last.parent)
    with in_excel(last), pytest.raises(CarilabError, match=f"{last.name}: cannot be replaced"):
        carilab.simulate(folder.root, 2, seed=2)
    assert contents(last.parent) == before


def test_the_error_names_the_held_file_and_not_its_draft(in_excel, tmp_path):
    write_atomically(path := tmp_path / "faces.csv", "old")
    with in_excel(path), pytest.raises(PermissionError) as error:
        write_atomically(path, "new")
    assert error.value.filename == str(path)
    assert contents(tmp_path) == {path: b"old"}


def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path):
    write_atomically(path := tmp_path / "faces.csv", "old")
    with path.open("rb") as scanner:
        threading.Timer(0.1, scanner.close).start()
        write_atomically(path, "new")
    assert contents(tmp_path) == {path: b"new"}


def test_a_held_log_is_not_resumed_until_it_is_closed(make_study, sit_down, in_excel):
    folder = make_study()
    log = sit_down(folder, screens=5)[0].log
    before = log.read_bytes()
    with in_excel(log), pytest.raises(CarilabError, match=f"{log.name}: cannot be written.*Excel"):
        sit_down(folder)
    assert log.read_bytes() == before
    assert sit_down(folder)[0].outcome == "finished"


def test_a_log_opened_during_the_session_stops_it_and_loses_no_row(make_study, sit_down, in_excel, rows_of):
    folder = make_study()
    with ExitStack() as excel:

        def open_the_log(screen):
            if screen.question and screen.question.trial == 3 and screen.kind == "familiarity":
                excel.enter_context(in_excel(folder.logs()[0]))

        with pytest.raises(CarilabError, match="will be asked for again: trial 3"):
            sit_down(folder, before=open_the_log)
    resumed, whole = (rows_of(sit_down(study)[0].log) for study in (folder, make_study()))
    assert [(row["face"], row["response"]) for row in resumed] == [
        (row["face"], row["response"]) for row in whole
    ]


def test_a_held_log_is_still_counted(make_study, sit_down, in_excel):
    folder = make_study()
    with in_excel(sit_down(folder)[0].log):
        assert sit_down(folder, "p2")[0].slot == 2
        assert [person.finished for person in carilab.study_status(folder.root).participants] == [True, True]


@pytest.mark.parametrize("held", ["log", "export"])
def test_a_withdrawal_fails_while_the_answers_are_held_and_then_finishes(
    make_study, sit_down, in_excel, held
):
    folder = make_study()
    log, _ = (sit_down(folder, participant)[0].log for participant in ("gone", "stays"))
    path = {"log": log, "export": carilab.export(folder.root).data}[held]
    with in_excel(path), pytest.raises(CarilabError, match=f"(?s)not yet withdrawn.*{path.name}"):
        carilab.withdraw(folder.root, "gone")
    carilab.withdraw(folder.root, "gone")
    assert [path for path in folder.root.rglob("*.csv") if b"gone," in path.read_bytes()] == []


def test_a_merge_that_meets_a_held_log_names_it_and_later_finishes(
    make_study, sit_down, in_excel, cli, tmp_path
):
    folder = make_study()
    log = sit_down(folder, screens=5)[0].log
    other = StudyFolder(shutil.copytree(folder.root, tmp_path / "laptop"))
    longer, before = sit_down(other)[0].log.read_bytes(), log.read_bytes()
    with in_excel(log):
        error = cli("merge", folder.root, other.root, ok=False).stderr
    assert log.name in error
    assert ".part" not in error
    assert log.read_bytes() == before
    carilab.merge(folder.root, other.root)
    assert log.read_bytes() == longer


def test_another_process_cannot_take_a_participant_who_is_in_a_session(make_study, cli):
    folder = make_study()
    with ExitStack() as held:
        claim_participant(held, folder, "participant", "p1")
        assert "still running" in cli("run", folder.root, "--participant", "p1", ok=False).stderr
