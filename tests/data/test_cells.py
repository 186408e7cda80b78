"""The parsing that Ranvier does itself, and the encoder over it."""

import math
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.calendar import calendar_parts, expand_dates
from ranvier_proto.runtime.categories import CategoryReader
from ranvier_proto.runtime.dates import add_time_of_day, parse_dates
from ranvier_proto.runtime.encoder import Encoder, slots
from ranvier_proto.runtime.numerals import STRAY, NumberReader
from ranvier_proto.v1.column_pb2 import Spelling
from ranvier_trainer.data.gathering import BatchNumbers

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
POINT, COMMA = Spelling(), Spelling(decimal=",", thousands=".")


@seeded
@given(
    st.decimals(-(10**12), 10**12, places=3),
    st.integers(0, 3),
    st.sampled_from([",.", ".,", " ,", "\u00a0,", "'.", " ."]),
    st.booleans(),
)
def test_a_written_number_is_read_back(number, places, marks, grouped):
    text = f"{number:{',' * grouped}.{places}f}".translate(str.maketrans(",.", marks))
    reader = NumberReader(COMMA if marks[1] == "," else POINT)
    assert reader.one(text) == float(f"{number:.{places}f}")


@seeded
@given(
    st.text("0123456789.,-+e NAxinf_", max_size=7),
    st.sampled_from([POINT, COMMA, Spelling(decimal=",")]),
)
def test_the_quick_way_to_read_numbers_agrees_with_the_careful_one(text, spelling):
    quick = BatchNumbers(spelling).finite(pa.array([text]))
    careful = NumberReader(spelling).one(text)
    np.testing.assert_equal(
        STRAY if quick is None else quick[0], STRAY if math.isinf(careful) else careful
    )


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("($1,200.50)", -1200.5),
        ("12.50-", -12.5),
        ("\N{MINUS SIGN}3", -3),
        ("3,5 €", 3.5),
        ("12,34,567", 1234567),
        (b"2.5", 2.5),
        (Decimal("2.5"), 2.5),
        (" ", math.nan),
        *[
            (text, STRAY)
            for text in ["1_000", "1,2,3", "1.2.3", "0x1F", "12 kg", "1 2", 10**400, [1]]
        ],
    ],
)
def test_numbers_in_other_forms(cell, value):
    np.testing.assert_equal(NumberReader(POINT).one(cell), value)


@seeded
@given(
    st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from(
        [
            ("%Y-%m-%d %H:%M:%S", ""),
            ("%Y/%m/%d %H.%M.%S", ""),
            ("%d/%m/%Y %H:%M:%S", "dmy"),
            ("%m/%d/%Y %I:%M:%S %p", "mdy"),
            ("%d.%m.%Y %H:%M:%S", ""),
            ("%a, %d %b %Y %H:%M:%S", ""),
            ("%B %d, %Y at %I:%M:%S%p", ""),
        ]
    ),
    st.none() | st.integers(-48, 56),
)
def test_a_written_moment_is_read_back(moment, form, quarter_hours):
    moment, (pattern, order) = moment.replace(microsecond=0), form
    offset = None if quarter_hours is None else timedelta(minutes=15 * quarter_hours)
    zoned = moment if offset is None else moment.replace(tzinfo=timezone(offset))
    dates = parse_dates([zoned.strftime(pattern + " %z"), "NA"], "t", Spelling(date_order=order))
    assert dates.local.tolist() == [moment, None]
    assert (None if dates.offsets is None else dates.offsets[0].item()) == offset


@pytest.mark.parametrize(
    "cell",
    ["1949-04", "1949 Q2", "Q2-1949", "Apr 1949", "1949M04", "04/1949", 19490401, "1APR1949"],
)
def test_months_and_quarters_are_their_first_day(cell):
    assert parse_dates([cell], "t", POINT).local[0] == np.datetime64("1949-04-01")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2021-02-28", "2021-02-30"], "row 2 holds '2021-02-30'"),
        (["today"], "row 1 holds 'today'"),
        (["13/01/2020", "01/13/2020"], "day first in '13/01/2020' but the month first"),
    ],
)
def test_what_is_no_date_is_named(cells, message):
    with pytest.raises(RanvierError, match=message):
        parse_dates(cells, "t", POINT)


def test_a_time_of_day_or_an_hour_joins_a_date():
    days = parse_dates(["2020-01-01"] * 4, "day", POINT)
    joined = add_time_of_day(days, ["18.00.00", "6:30 pm", 7, "24"], "time", POINT)
    assert ((joined.local - days.local) / np.timedelta64(1, "h")).tolist() == [18, 18.5, 7, 24]


def test_calendar_inputs_follow_the_calendar():
    hours = np.arange("1969-12-01", "1971-01-01", dtype="M8[h]").astype("M8[us]")
    weekend, noon = expand_dates(hours, ["weekend", "day_cos"]).T
    assert weekend.tolist() == [hour.weekday() >= 5 for hour in hours.tolist()]
    assert (noon[12::24] == -1).all()
    months = np.arange("1950-01", "1960-01", dtype="M8[M]").astype("M8[us]")
    assert calendar_parts(months) == ["year_sin", "year_cos"]
    assert np.isnan(expand_dates(np.array(["NaT"], "M8[us]"), calendar_parts(hours))).all()


@pytest.mark.parametrize(
    ("categories", "cells", "indices"),
    [
        (["Red", "tan"], [b"Red", " RED ", np.str_("Tan"), "blue"], [0, 0, 1, -1]),
        (
            ["1", "2.50", "007"],
            [1.0, np.int8(1), 2.5, "2,5", 7, np.float32(2.5)],
            [0, 0, 1, 1, 2, 1],
        ),
        (["01", "1"], ["01", 1, "1.0", "001"], [0, 1, 1, -1]),
        (["FALSE", "TRUE"], [True, np.False_, 1], [1, 0, 1]),
        (["no", "yes"], [True, False, "maybe"], [1, 0, -1]),
        (["a"], [None, math.nan, " ", "", "N/A"], [math.nan] * 5),
        (["é"], ["e\u0301"], [0]),
    ],
)
def test_a_category_matches_however_it_arrives(categories, cells, indices):
    np.testing.assert_array_equal(CategoryReader(categories, POINT).many(cells), indices)


@pytest.fixture(scope="module")
def encoder():
    from ranvier_trainer.data.columns import describe_column

    table = {"size": [1, 5], "tone": ["red", "tan", None], "day": ["2020-01-01", "2020-01-05"]}
    columns = [describe_column(name, cells, POINT).column for name, cells in table.items()]
    assert [(slot.name, slot.categories) for slot in slots(columns)] == [
        ("size", 0),
        ("tone", 2),
        ("day.days", 0),
    ]
    return Encoder(columns, POINT)


def test_doubtful_rows_are_answered_with_their_reasons(encoder):
    encoded = encoder.encode(
        {
            " TONE": ["red", None, "pink", "tan"],
            "Size": [6, 2, 900, None],
            "day": ["2020-01-02"] * 3 + [datetime(2031, 1, 1, tzinfo=UTC)],
            "extra": [],
        }
    )
    np.testing.assert_array_equal(encoded.values[:, 1], [0, np.nan, -1, 1])
    assert encoded.warnings == {
        2: [
            "column 'size' holds '900', far outside the training range of 1 to 5",
            "column 'tone' holds 'pink', a category unseen in training",
        ],
        3: [
            "column 'size' is blank, which it never was in training",
            "column 'day' holds '2031-01-01 00:00:00+00:00', far outside the training range of "
            "2020-01-01 to 2020-01-05",
        ],
    }


@pytest.mark.parametrize("rows", [2, 50])
@pytest.mark.parametrize("cell", ["big", math.inf, -math.inf, 1e39, {"a": 1}])
def test_what_is_no_number_is_named_with_its_row(encoder, rows, cell):
    table = {"size": [1] * (rows - 1) + [cell], "tone": ["red"] * rows, "day": [None] * rows}
    with pytest.raises(RanvierError, match=f"'size' expects finite numbers, but row {100 + rows} "):
        encoder.encode(table, first_row=100)


def test_missing_and_unequal_columns_are_named(encoder):
    with pytest.raises(RanvierError, match="'size' is missing; did you mean 'sise'"):
        encoder.encode({"sise": [1], "tone": ["red"], "day": [None]})
    with pytest.raises(RanvierError, match="'tone' has 2 rows, but 'size' has 1"):
        encoder.encode({"size": [1], "tone": ["red", "red"], "day": [None]})


ANY_CELL = st.none() | st.floats(-1e6, 1e6) | st.integers(-9, 9) | st.sampled_from(["2", " ", "NA"])


@settings(seeded, max_examples=40)
@given(st.lists(st.tuples(ANY_CELL, ANY_CELL | st.text(max_size=3)), min_size=13, max_size=20))
def test_a_row_is_encoded_alike_alone_and_among_many(encoder, rows):
    def encode(rows):
        size, tone = map(list, zip(*rows, strict=True))
        return encoder.encode({"size": size, "tone": tone, "day": ["2020-01-02"] * len(rows)})

    together = encode(rows)
    for index, row in enumerate(rows):
        alone = encode([row])
        np.testing.assert_array_equal(alone.values[0], together.values[index])
        assert alone.warnings.get(0) == together.warnings.get(index)
