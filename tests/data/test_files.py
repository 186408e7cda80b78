"""A file as people save it gives the clean file's dataset, or a message that says why not."""

import bz2
import csv
import gzip
import io
import json
import random
import re
import subprocess
import sys
import zipfile
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import cell_at
from ranvier_trainer.data.table import read_table
from ranvier_trainer.options.data import ReadOptions

NAMES = ["day", "city", "price", "units", "y"]
_random = random.Random(0)
ROWS = [
    [
        date(2021, 1, 1) + timedelta(days=9 * row),
        _random.choice(["Zürich", "New York", "Oslo"]),
        None if row % 7 == 3 else round(_random.uniform(1, 9000), 2),
        _random.randrange(5000),
        _random.choice(["yes", "no"]),
    ]
    for row in range(40)
]
COLUMNS = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))


def text(separator=",", blank="", day="%Y-%m-%d", number=str, word=str, quoting=csv.QUOTE_MINIMAL):
    def write(cell):
        if cell is None:
            return blank
        if isinstance(cell, date):
            return cell.strftime(day)
        return word(cell) if isinstance(cell, str) else number(cell)

    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerows([map(write, row) for row in [NAMES, *ROWS]])
    return out.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def workbook(**sheets):
    """The least that makes an xlsx file. A sheet is a list of rows, or its own XML."""

    def cell(place, value):
        if isinstance(value, int | float):
            return f'<c r="{place}"><v>{value}</v></c>'
        return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>' if value else ""

    out, numbers = io.BytesIO(), range(len(sheets))
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as book:
        kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        listed = [f'<sheet name="{name}" r:id="s{n}"/>' for n, name in enumerate(sheets)]
        links = [
            f'<Relationship Id="s{n}" Type="{kinds}/worksheet" Target="worksheets/{n}.xml"/>'
            for n in numbers
        ]
        main = f'<Relationship Id="w" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        book.writestr("xl/workbook.xml", f"<workbook><sheets>{''.join(listed)}</sheets></workbook>")
        book.writestr(
            "xl/_rels/workbook.xml.rels", f"<Relationships>{''.join(links)}</Relationships>"
        )
        for n, rows in enumerate(sheets.values()):
            body = rows if isinstance(rows, str) else ""
            for r, row in enumerate([] if body else rows, 1):
                cells = "".join(cell(f"{chr(65 + c)}{r}", value) for c, value in enumerate(row))
                body += f'<row r="{r}">{cells}</row>'
            sheet = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{n}.xml", sheet)
    return out.getvalue()


def parquet():
    out = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(COLUMNS), out)
    return out.getvalue()


CLEAN = text()
HEADER, _, BODY = CLEAN.partition("\n")
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
SAME = {
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "spaces": text(" ", blank="NA").replace(" ", "   ").replace("New   York", "New York"),
    "wide spaces": text("\t", blank="NA").replace("\t", "   "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "decimal commas": text(";", number=lambda n: str(n).replace(".", ",")),
    "quoted decimal commas": text(number=lambda n: str(n).replace(".", ",")),
    "thousands": text(number="{:,}".format),
    "german thousands": text(";", number=german),
    "french thousands": text(";", number=lambda n: german(n).replace(".", "\u202f")),
    "swiss thousands": text(";", number=lambda n: f"{n:,}".replace(",", "'")),
    "currency": text(number="${:,}".format),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "space before quotes": text(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "stray spaces": CLEAN.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n", 9) + " \n\n",
    "rows of separators": CLEAN.replace("\n", "\n,,,,\n", 9) + ",,,,\n,,\n",
    "separators after the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "title": "Sales, by city\n\n" + CLEAN,
    "padded title": "Sales,,,,\nExported:,2024-01-31,,,\n,,,,\n" + CLEAN,
    "comments": "# a, b, c, d, e\n# made by hand\n" + CLEAN + "# end\n",
    "excel's separator line": "sep=;\n" + text(";"),
    "upper case": text(word=str.upper),
    "day first": text(day="%d/%m/%Y"),
    "month first": text(day="%m/%d/%y"),
    "dotted dates": text(day="%d.%m.%Y"),
    "month names": text(day="%d-%b-%Y"),
    "long dates": text(day="%A, %B %d, %Y"),
    "midnights": text(day="%Y-%m-%dT00:00:00Z"),
    **{marker: text(blank=marker) for marker in ["NA", "N/A", "?", "null", "#N/A", " ", "-"]},
    "json lines": "".join(json.dumps(row, default=str) + "\n" for row in RECORDS),
    "json array": json.dumps(RECORDS, default=str, indent=1),
    "parquet": parquet(),
    "xlsx": workbook(Cover=[["Sales"]], Data=[["Sales"], [], NAMES, *ROWS]),
}


def assert_same(dataset, clean):
    assert [c.name.lower() for c in dataset.manifest.inputs] == NAMES[:-1]
    np.testing.assert_array_equal(dataset.inputs, clean.inputs)
    np.testing.assert_array_equal(dataset.targets, clean.targets)
    assert dataset.manifest.provenance.data_sha256 == clean.manifest.provenance.data_sha256


def test_the_clean_file_gives_its_values(load):
    dataset = load(CLEAN)
    assert list(dataset.manifest.inputs[1].categories) == ["New York", "Oslo", "Zürich"]
    expected = np.array([COLUMNS["price"], COLUMNS["units"]], np.float32).T
    np.testing.assert_array_equal(dataset.inputs[:, -2:], expected)
    assert dataset.inputs[0, 0] == (date(2021, 1, 1) - date(1970, 1, 1)).days


@pytest.mark.parametrize("seams", [False, True])
@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_dataset(load, request, form, seams):
    clean = load(CLEAN)
    if seams:
        request.getfixturevalue("small_blocks")
    assert_same(load(SAME[form]), clean)


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        RECORDS,
        pa.table(COLUMNS),
        pl.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype({"city": "category", "day": "M8[ns]"}).set_index("day"),
        {name: np.array(cells) for name, cells in COLUMNS.items()},
    ],
)
def test_tables_in_memory_give_the_clean_dataset(load, table):
    assert_same(load(table), load(CLEAN))


TOTALS = f",,{sum(filter(None, COLUMNS['price'])):.2f},{sum(COLUMNS['units'])},\n"


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        (CLEAN + ",Total,1,2,\n", "skip_footer", 1),
        (CLEAN + TOTALS, "skip_footer", 1),
        (CLEAN + "\nSource: the till\n", "skip_footer", 1),
        (f"{HEADER}\n,,USD,pieces,\n{BODY}", "units_row", True),
        (text(blank="unknown"), "missing", ["unknown"]),
    ],
)
def test_the_message_names_the_option_that_settles_it(load, content, option, value):
    with pytest.raises(RanvierError, match="--" + option.replace("_", "-")):
        load(content)
    assert_same(load(content, **{option: value}), load(CLEAN))


def test_dates_that_fit_either_order_need_the_option(load):
    content = "day,y\n03/04/2020,1.5\n05/04/2020,2.5\n"
    with pytest.raises(RanvierError, match=r"'day'.*'03/04/2020'.*--date-order dmy"):
        load(content)
    assert np.diff(load(content, date_order="dmy").inputs[:, 0]) == 2
    assert np.diff(load(content, date_order="mdy").inputs[:, 0]) == 61


@pytest.mark.parametrize("cell", ["1.250", "1,250"])
def test_a_mark_that_may_be_either_needs_the_option(load, cell):
    content = f"x;y\n{cell};1\n7;9\n"
    with pytest.raises(RanvierError, match="--decimal"):
        load(content)
    values = {load(content, decimal=mark).inputs[0, 0] for mark in ("point", "comma")}
    assert values == {1.25, 1250}


def test_a_repeated_name_needs_the_option(load):
    with pytest.raises(RanvierError, match=r"1 and 2 are both named 'x'.*--rename-repeats"):
        load("x,x,y\n1,2,3\n4,5,7\n")
    inputs = load("x,x,y\n1,2,3\n4,5,7\n", rename_repeats=True).manifest.inputs
    assert [column.name for column in inputs] == ["x", "x_2"]


def test_a_short_row_is_not_padded_unasked(load):
    with pytest.raises(RanvierError, match=r"line 3 has 2 cells.*--pad-rows"):
        load("y,a,b\n1,2,3\n4,5\n7,8,9\n")
    assert np.isnan(load("y,a,b\n1,2,3\n4,5\n7,8,9\n", pad_rows=True).inputs[1, 1])


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", ["column1", "column2", "column3"], 2),
        ("0,1\n1,1\n0,0\n", ["column1", "column2"], 3),
        ("a,x\nb,x\na,z\n", ["column1", "column2"], 3),
        ("1,?,\n4,5,6\n7,8,9\n", ["column1", "column2", "column3"], 3),
        ("1,,\n4,5,6\n7,8,9\n", ["column1", "column2", "column3"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["column1", "column2"], 2),
        ("0,1,2\n.5,.25,.75\n", ["0", "1", "2"], 1),
        (",a\n0,5\n1,6\n", ["column1", "a"], 2),
        ("a,b,,\n1,2,3,4\n5,6,7,8\n", ["a", "b", "column3", "column4"], 2),
        ("land,2019,2020\nPeru,5,6\nChad,7,8\n", ["land", "2019", "2020"], 2),
        ("size,tone\nbig,red\nsmall,red\n", ["size", "tone"], 2),
        ("x\n1,5\n2,25\n3\n", ["x"], 3),
        ("x\n1\n\n3\n\n", ["x"], 3),
        ("city\nNew York\nSan Jose\n", ["city"], 2),
        ("a b\tc\n1\t2\n", ["a b", "c"], 1),
        ('size,y\n5" nail,1\n6 in,2\n', ["size", "y"], 2),
        ("T,t\n1,2\n", ["T", "t"], 1),
        ("a,b\n", ["a", "b"], 0),
    ],
)
def test_the_header_and_the_rows_are_found(save, content, names, rows):
    table = read_table(save(content), ReadOptions())
    assert (list(table.columns), table.rows) == (names, rows)


@pytest.mark.parametrize("seed", range(15))
def test_any_quoted_text_survives_the_seams_between_blocks(save, small_blocks, seed):
    draw = random.Random(seed)
    cells = ["a" + "".join(draw.choices('b,;"\n ', k=draw.randrange(30))) for _ in range(150)]
    out = io.StringIO()
    csv.writer(out).writerows([["n", "note", "m"], *([n, c, n] for n, c in enumerate(cells))])
    table = read_table(save(out.getvalue()), ReadOptions())
    assert [cell_at(table.columns["note"], row) for row in range(table.rows)] == cells


def test_what_comes_late_in_a_long_column_is_still_seen(load, small_blocks):
    lines = "x,y\n" + "".join(f"{row * 1.5},{row % 13}\n" for row in range(1500))
    with pytest.raises(RanvierError, match=r"'x'.*row 1501 holds 'café'"):
        load((lines + "café,1\n").encode("cp1252"))
    values = load(lines + '"1,000.5",1\nNA,2\n').inputs[-3:, 0]
    np.testing.assert_array_equal(values, [1499 * 1.5, 1000.5, np.nan])


def test_a_sheet_is_chosen_by_name_or_number(load):
    book = workbook(A=[["x", "y"], [1, 2], [3, 5]], B=[["z", "y"], [1, 2], [3, 5]])
    for sheet, name in (None, "x"), ("b", "z"), ("2", "z"):
        assert load(book, sheet=sheet).manifest.inputs[0].name == name
    with pytest.raises(RanvierError, match="no sheet 'Costs'; choose from 'A', 'B'"):
        load(book, sheet="Costs")


def test_a_file_name_is_no_pattern(save):
    save("x,y\n9,9\n", "data1.csv")
    assert read_table(save("x,y\n1,2\n3,4\n", "data[1].csv"), ReadOptions()).rows == 2


FAR_CELL = '<row r="1"><c r="A1"><v>1</v></c></row><row><c r="XFD999999"><v>1</v></c></row>'
REFUSED = {
    "it is empty": lambda: " \n\n",
    "no rows": lambda: "x,y\n",
    "not a table": lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "line 3 opens a quote": lambda: 'x,y\n1,2\n"3,4\n5,6\n',
    "line 2 opens a quote": lambda: 'x,y\n"a,2\n"b",4\n"c",6\n',
    "line 4 has 3 cells": lambda: "x,y\n1,2\n3,4\n1,5,2\n5,6\n",
    "line 2 is not one whole JSON": lambda: '{"x": 1}\n{"x": \n',
    "damaged Parquet": lambda: parquet()[:-20],
    "damaged or locked workbook": lambda: SAME["xlsx"][:-30],
    "ended before": lambda: SAME["gzip"][:-30],
    "limit is 50,000": lambda: "x," * 60_000,
    "line of over": lambda: gzip.compress(b"x" * 20_000_000, 1),
    "limit is 50,000,000 cells": lambda: workbook(A=FAR_CELL),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_no_table_is_refused_with_the_reason(load, message):
    with pytest.raises(RanvierError, match=re.escape(message)):
        load(REFUSED[message]())


def test_a_file_that_unpacks_without_end_is_refused(load, monkeypatch):
    monkeypatch.setattr("ranvier_trainer.data.limits._FREE_UNPACKED_BYTES", 100_000)
    with pytest.raises(RanvierError, match="unpacks to more than 200 times"):
        load(gzip.compress(b"x,y\n" + b"1,2\n" * 1_000_000))


def test_tables_in_memory_need_no_arrow():
    program = (
        "import sys; from ranvier_trainer.data import dataset, for_model, table;"
        "from ranvier_trainer.options.data import *;"
        "rows = table.read_table({'x': [1, 2], 'y': ['a', 'b']}, ReadOptions());"
        "dataset.build_dataset(rows, ColumnOptions(target=['y']));"
        "sys.exit('pyarrow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_numeric_columns_are_not_copied():
    array = np.ones((5, 2), np.float32)
    for source in array, pd.DataFrame(array, copy=False), {"x": array[:, 0]}:
        first = next(iter(read_table(source, ReadOptions()).columns.values()))
        assert np.shares_memory(first, array)


@pytest.mark.parametrize(
    ("name", "target", "rows", "inputs"),
    [
        ("ccpp.csv", "EP", 9568, 4),
        ("ccpp_Folds5x2_pp.xlsx", "PE", 9568, 4),
        ("breast_cancer.csv", "diagnose", 683, 9),
        ("breast-cancer-wisconsin.data", "column11", 699, 9),
        ("madridNO2forecasting.csv", "NO2", 4569, 7),
        ("concrete.csv", "strength", 1030, 8),
        ("airfoil_self_noise.csv", "scaled_sound_pressure_level", 1503, 5),
        ("california_housing.csv", "median_house_value", 20640, 9),
        ("ENB2012_data.xlsx", ["Y1", "Y2"], 768, 8),
        ("auto-mpg.data", "column1", 398, 7),
        ("iris.csv", "iris_class", 150, 4),
        ("penguins.csv", "species", 344, 7),
        ("titanic.csv", "Survived", 891, 8),
        ("adult.data", "target", 32561, 14),
        ("bank.csv", "y", 4521, 16),
        ("phoneme.csv", "column6", 5404, 5),
        ("letter.csv", "letter", 20000, 16),
        ("mammography.csv", "column7", 11183, 6),
        ("AirQualityUCI.csv", "NO2(GT)", 9357, 14),
        ("airline-passengers.csv", "Passengers", 144, 1),
        ("daily-min-temperatures.csv", "Temp", 3650, 1),
        ("ETTh1.csv", "OT", 17420, 7),
        ("tourism_long.csv", "Trips", 23408, 4),
        ("exchange_rate.csv", "0", 7588, 7),
    ],
)
def test_public_files_are_read_as_they_are(load, shared_data, name, target, rows, inputs):
    dataset = load(shared_data / name, target)
    assert len(dataset.inputs) + dataset.manifest.targets[0].statistics.blanks == rows
    assert len(dataset.manifest.inputs) == inputs
    assert any("--missing=-200" in note for note in dataset.notes) == name.startswith("Air")


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(load):
    notes = {20: '"open', 40: 'shut"'}
    lines = "".join(f"{row * 1.5},{notes.get(row, 'ok')},{row % 13}\n" for row in range(60))
    with pytest.raises(RanvierError, match="line 22 is closed only in line 42"):
        load("x,note,y\n" + lines)


def test_a_blank_with_dots_says_nothing_of_decimal_marks(load):
    lines = "".join(f"{row / 9:.3f},{row if row % 9 else 'n.a.'},{row % 13}\n" for row in range(60))
    assert load("x,z,y\n" + lines).inputs[10, 0] == pytest.approx(1.111)


def test_ids_too_long_for_a_float_stay_apart(load):
    lines = "".join(f"{1234567890123456789 + row % 4},{row % 13}\n" for row in range(60))
    assert len(load("x,y\n" + lines).manifest.inputs[0].categories) == 4
