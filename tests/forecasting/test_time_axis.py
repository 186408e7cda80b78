import numpy as np
import pandas as pd
import pytest

from forecasting.made_up import WEEK, days, joined, rows, said, train, weekly
from ranvier_proto.errors import RanvierError


def on(times, horizon=3, **options):
    columns = times if isinstance(times, dict) else {"date": times}
    count = len(next(iter(columns.values())))
    table = columns | {"y": np.sin(np.arange(count)) + np.arange(count) / 50}
    model = train(table, time=list(columns), horizon=horizon, epochs=1, **options)
    return model, table


@pytest.mark.parametrize("start", ["2019-11-29", "1931-02-03"])
@pytest.mark.parametrize(
    "frequency",
    [
        *("s", "15min", "h", "6h", "36h", "D", "2D", "B", "W-WED", "2W", "4W"),
        *("MS", "ME", "BME", "BMS", "QS", "QE", "YS", "YE"),
    ],
)
def test_forecasts_go_on_at_the_frequency_of_the_table(frequency, start):
    times = pd.date_range(start, periods=64, freq=frequency, unit="us")
    with_gaps = times[:60].delete([7, 20, 21])
    model, table = on(with_gaps.astype(str).to_numpy(), horizon=4)
    assert list(pd.to_datetime(model.predict(table)["date"])) == list(times[60:])
    assert said(model, "3 steps have no row")


def test_a_week_of_six_days_skips_its_closed_day():
    open_days = days(70)[np.arange(70) % 7 != 6]
    model, table = on(open_days)
    assert model.manifest.forecast.season == 6
    assert list(model.predict(table)["date"]) == ["2021-03-15", "2021-03-16", "2021-03-17"]
    sunday = {"date": [np.datetime64("2021-03-14")], "y": [1.0]}
    with pytest.raises(RanvierError, match="falls between steps of 1 business day"):
        model.predict(joined(table, sunday))


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("start", ["2021-03-01", "1968-03-04"])
def test_opening_hours_run_from_friday_afternoon_to_monday_morning(start, zone):
    hours = pd.offsets.BusinessHour(start="09:30", end="16:30")
    times = pd.date_range(f"{start} 09:30", periods=142, freq=hours).tz_localize(zone)
    model, table = on([time.isoformat() for time in times[:139].delete(50)])
    assert said(model, "steps of 1 hour within opening hours, in seasons of 7")
    assert said(model, "1 step has no row")
    assert [pd.Timestamp(text) for text in model.predict(table)["date"]] == list(times[139:])
    evening = times[-3] + pd.Timedelta(hours=3)
    assert pd.Timestamp(model.predict(table, origin=evening)["date"][0]) == times[-2]


def test_scattered_gaps_are_not_taken_for_closing_times():
    times = np.datetime64("2021-03-01T00") + np.arange(500)
    model, _ = on(times[np.random.default_rng(0).random(500) < 0.5])
    assert said(model, "steps of 1 hour, in seasons of 24")


def test_the_thirtieth_of_each_month_survives_february():
    times = [pd.Timestamp("2015-03-30") + pd.DateOffset(months=n) for n in range(59)]
    model, table = on([str(time.date()) for time in times])
    assert list(model.predict(table)["date"]) == ["2020-02-29", "2020-03-30", "2020-04-30"]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (np.arange(1950, 2010), ["2010", "2011", "2012"]),
        (np.arange(60) * 5 + 2, ["302", "307", "312"]),
        (np.arange(60) / 10, ["6", "6.1", "6.2"]),
        (
            [201001 + n // 12 * 100 + n % 12 for n in range(60)],
            ["2015-01-01", "2015-02-01", "2015-03-01"],
        ),
    ],
)
def test_numbers_serve_as_times(times, expected):
    model, table = on(times)
    assert list(model.predict(table)["date"]) == expected


@pytest.mark.parametrize("frequency", ["h", "6h", "D"])
@pytest.mark.parametrize("end", ["2021-04-01", "2021-11-05"])
def test_a_clock_change_is_neither_a_gap_nor_a_repeat(frequency, end):
    times = pd.date_range(end=end, periods=203, freq=frequency, tz="Europe/Madrid")
    model, table = on([time.isoformat() for time in times[:200]])
    assert not said(model, "gaps")
    assert [pd.Timestamp(text) for text in model.predict(table)["date"]] == list(times[200:])


def test_the_same_instants_in_another_zone_get_the_same_forecast():
    times = pd.date_range("2021-06-01", periods=200, freq="h", tz="Asia/Tokyo")
    model, table = on([time.isoformat() for time in times])
    in_utc = table | {"date": [time.isoformat() for time in times.tz_convert("UTC")]}
    np.testing.assert_array_equal(model.predict(in_utc)["y"], model.predict(table)["y"])


@pytest.mark.parametrize(
    ("clock", "expected"),
    [("{}", ["22", "23", "0"]), ("{:02}.00.00", ["22:00:00", "23:00:00", "00:00:00"])],
)
def test_date_and_time_may_be_two_columns(clock, expected):
    hours = np.arange(94)
    model, table = on({"day": days(4)[hours // 24], "hour": [clock.format(h % 24) for h in hours]})
    result = model.predict(table)
    assert list(result["day"]) == ["2021-01-07", "2021-01-07", "2021-01-08"]
    assert list(result["hour"]) == expected


def test_a_jittering_clock_keeps_its_step():
    seconds = np.arange(200) * 600 + np.random.default_rng(0).integers(-20, 20, 200)
    model, _ = on(np.datetime64("2021-01-01T00:00:00") + seconds)
    assert said(model, "steps of 10 minutes")
    assert not said(model, "gaps")


def test_rows_are_taken_in_order_without_a_time_and_the_season_is_found():
    table = {"y": weekly(280)["y"]}
    model = train(table, time=(), task="forecasting")
    result = model.predict(table)
    assert model.manifest.forecast.season == 7
    assert list(result["step"]) == list("1234567")
    np.testing.assert_allclose(result["y"], 50 + WEEK, atol=1)


def test_the_order_of_rows_changes_nothing():
    table = weekly(120)
    shuffled = rows(table, np.random.default_rng(0).permutation(120))
    model = train(table)
    assert train(shuffled).content == model.content
    np.testing.assert_array_equal(model.predict(shuffled)["y"], model.predict(table)["y"])


@pytest.mark.parametrize(
    ("row", "text", "message"),
    [
        (40, "2021-01-14", r"repeats 2021-01-14, in rows 11 and 41.*--series"),
        (40, "", "row 41 has no time"),
        (40, "2921-02-13", r"longest gap runs from 2021-04-13 to 2921-02-13 \(row 41\)"),
        (40, "soon", "row 41 holds 'soon'"),
    ],
)
def test_a_bad_time_is_refused_by_name(row, text, message):
    table = weekly(100)
    table["date"] = table["date"].astype(str).astype(object)
    table["date"][row] = text
    with pytest.raises(RanvierError, match=message):
        train(table)


@pytest.mark.parametrize("gaps", ["carry", "zero", "blank"])
def test_gaps_are_filled_from_the_past_and_never_scored(gaps):
    table = weekly(200)
    table["y"][197] = np.nan
    table = rows(table, np.arange(200) != 195)
    model = train(table, gaps=gaps, horizon=1, lags=7, calendar=False)
    fills = {"carry": table["y"][[194, 195]], "zero": [0, 0], "blank": [np.nan] * 2}[gaps]
    prepared = model.predictor.prepare(table)
    np.testing.assert_array_equal(prepared.input[0, [2, 4], 0], np.float32(fills))
    assert "steps had no target value" in prepared.warnings[0][0]
    backtest = model.manifest.forecast.backtest
    span = (np.datetime64(backtest.end) - np.datetime64(backtest.start)).astype(int) + 1
    assert backtest.targets[0].count == span - 2
