"""One sheet of a workbook, as text cells."""

import re
import zipfile
from collections.abc import Sequence
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.runtime.cells import text_of
from ranvier_proto.runtime.names import match_columns
from ranvier_trainer.data.delimited import text_table
from ranvier_trainer.data.layout import Layout, find_layout
from ranvier_trainer.data.limits import MAX_SHEET_CELLS, check_unpacked
from ranvier_trainer.options.data import ReadOptions

_CELL_WITH_CONTENT = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d+)"[^>/]*>')


def read_workbook(
    stream: BinaryIO, options: ReadOptions, known: Sequence[str]
) -> tuple[Layout, pa.Table]:
    try:
        if zipfile.is_zipfile(stream):
            _check_size(zipfile.ZipFile(stream))
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(book, options.sheet)
        cells = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, RuntimeError) as error:
        raise RanvierError(
            f"it is a damaged or locked workbook, or some other archive ({error}); "
            "unpack it, or save it again as xlsx or CSV"
        ) from error
    margin = sheet.start[1] if sheet.start else 0
    rows = [
        [cell if isinstance(cell, str) else text_of(cell) for cell in row[margin:]]
        for row in cells[options.skip_rows or 0 :]
    ]
    if options.skip_footer:
        filled = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
        rows = rows[: min(filled[-options.skip_footer :], default=0)]
    layout = find_layout(rows[:200], options, known)
    if options.sheet is None and len(book.sheet_names) > 1:
        layout.notes.append(
            f"Read sheet {sheet.name!r}, one of {len(book.sheet_names)}; --sheet picks another."
        )
    return layout, text_table(rows[layout.start :], layout.names)


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> Any:
    names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
    if not names:
        raise RanvierError("it has no sheets")
    if wanted is None:
        # The first that could hold a table, and not a cover or an empty one.
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                sheet = load(about.name)
                if sheet.height > 1 and sheet.width > 1:
                    return sheet
        return load(names[0])
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    wanted = str(wanted)
    if name := (by_number | match_columns([wanted], names)).get(wanted):
        return load(name)
    raise RanvierError(f"it has no sheet {wanted!r}; {suggest(wanted, names)}")


def _check_size(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    check_unpacked(sum(m.file_size for m in members), sum(m.compress_size for m in members))
    for member in members:
        if "worksheets/" not in member.filename:
            continue
        width = height = 0
        for cell in _CELL_WITH_CONTENT.finditer(archive.read(member)):
            column = 0
            for letter in cell[1]:
                column = column * 26 + letter - ord("A") + 1
            width, height = max(width, column), max(height, int(cell[2][:12]))
        if width * height > MAX_SHEET_CELLS:
            raise RanvierError(
                f"a sheet spans {height:,} rows by {width:,} columns, and the limit is "
                f"{MAX_SHEET_CELLS:,} cells; delete stray cells outside the table, or save as CSV"
            )
