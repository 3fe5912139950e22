"""Reading all the files of an analysis, whichever kind they are."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from carilab_analysis.diagnostics import Diagnostics
from carilab_analysis.reading.cells import Cells
from carilab_analysis.reading.counts import Count, is_count_header, read_counts
from carilab_analysis.reading.foreign import apply_mapping
from carilab_analysis.reading.mapping import Choices, ColumnMapping
from carilab_analysis.reading.qualtrics import RESPONSE_ID, example_mapping, without_extra_rows
from carilab_analysis.reading.sheets import Sheet, read_sheets
from carilab_analysis.reading.trials import REQUIRED, TRIAL_COLUMNS
from carilab_analysis.words import listed
from carilab_protocols.errors import CarilabError, all_or_refuse, attempt, refuse, suggest
from carilab_protocols.files.csv_rows import IsHeader
from carilab_protocols.progress import with_progress


def _needed(mapping: ColumnMapping | None) -> list[Choices]:
    return mapping.needed() if mapping else [(name,) for name in REQUIRED]


def _header_test(mapping: ColumnMapping | None) -> IsHeader:
    needed = _needed(mapping)

    def is_header(columns: Sequence[str]) -> bool:
        return not any(map(set(columns).isdisjoint, needed)) or (not mapping and is_count_header(columns))

    return is_header


def is_log(path: Path, mapping: ColumnMapping | None) -> bool:
    """Whether a file has the columns of a log, or of a table of counts."""
    sheet = attempt(lambda file: next(read_sheets(file, _header_test(mapping), Diagnostics()), None), path)
    return isinstance(sheet, Sheet)


def read_files(
    paths: Sequence[Path],
    mapping: ColumnMapping | None,
    diagnostics: Diagnostics,
    searched: Collection[Path] = (),
) -> pd.DataFrame | list[Count]:
    """The rows of logs as a table of text with `TRIAL_COLUMNS`, or the cells of tables of counts.

    `searched` are those of `paths` that were found in a search of subfolders, and so need not be logs.
    """
    # The > keeps another program's `file` or `line` apart from ours.
    cells = Cells([">" + name for name in (*mapping.wanted(), RESPONSE_ID)] if mapping else TRIAL_COLUMNS)
    is_header, met = _header_test(mapping), set[str]()
    counts: list[Count] = []
    others: list[Path] = []

    def read(path: Path) -> None:
        found = False
        for sheet in read_sheets(path, is_header, diagnostics):
            found = True
            met.update(sheet.columns)
            if mapping:
                sheet = without_extra_rows(sheet, diagnostics)
                cells.add(replace(sheet, columns=[">" + name for name in sheet.columns]))
            elif is_count_header(sheet.columns):
                counts.extend(read_counts(sheet, diagnostics))
            else:
                cells.add(replace(sheet, columns=[name.replace(" ", "_") for name in sheet.columns]))
        if not found and path.stat().st_size == 0:
            diagnostics.warn(
                f"{path if path in searched else path.name} is empty.", shared="A file is empty."
            )
        elif not found and path in searched:
            others.append(path)
        elif not found:
            raise CarilabError(_missing_columns(path, mapping))

    outcomes = map(partial(attempt, read), with_progress(paths, "Reading") if len(paths) > 500 else paths)
    all_or_refuse("Some files cannot be read:", outcomes)
    if others and not met:
        refuse("No file is a log:", [_missing_columns(path, mapping) for path in others[:5]])
    if others:
        warning = "Files without the columns of a log were left out"
        diagnostics.warn(f"{warning}: {listed(others)}.", shared=f"{warning} ({len(others):,}).")
    if mapping and met and (unmet := [name for name in mapping.wanted() if name not in met]):
        raise CarilabError(
            f"No file has a column called {listed(unmet, last='or')}. {suggest(unmet[0], sorted(met))} "
            "Check the mapping."
        )
    table = cells.table()
    if counts and len(table):
        raise CarilabError(
            f"{counts[0].place} is a table of counts, and {table['file'].iloc[0]} a log of trials. "
            "They cannot be pooled: analyse one kind at a time."
        )
    return apply_mapping(mapping, table, searched, diagnostics) if mapping and len(table) else counts or table


def _missing_columns(path: Path, mapping: ColumnMapping | None) -> str:
    def is_wide(columns: Sequence[str]) -> bool:
        return sum(map(bool, columns)) > 2

    sheet: Sheet | None = next(read_sheets(path, is_wide, Diagnostics()), None)
    columns = [name for name in sheet.columns if name] if sheet else []
    if sheet and RESPONSE_ID in columns and not mapping:
        return (
            f"{path}: is a Qualtrics export, which does not say which face each column is about. Say so in a "
            f"file like this, and give it as --mapping:\n{example_mapping(sheet)}"
        )
    needed = _needed(mapping)
    missing = [
        name for choices in list(filter(set(columns).isdisjoint, needed)) or needed for name in choices
    ]
    fault = f"{path}: has no column called {listed(missing, last='or')}."
    if mapping:
        return (
            f"{fault} {suggest(missing[0], columns) if columns else ''} Check "
            "the mapping, or leave the file out."
        )
    return (
        f"{fault} A log needs {listed(REQUIRED)}; a table of counts needs face, question and a column per "
        "transform. For a log of another program, such as PsychoPy Builder or jsPsych, give --mapping."
    )
