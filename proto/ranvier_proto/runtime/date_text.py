"""One date or time of day, as people write it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import lru_cache

# fmt: off
_MONTHS = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]
# fmt: on
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS, 1) for spelling in (name, name[:3])
} | {"sept": 9}

_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?P<fraction>[.,]\d+)?)?"
    r"|(?= ?[ap]))(?: ?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r" ?(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)"
_TIME_OF_DAY = re.compile(_CLOCK, re.ASCII)
_MOMENT = re.compile(rf"(?P<date>.*?\d)(?:t|,? (?:at )?|_){_CLOCK}(?:{_ZONE})?", re.ASCII)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_ANY_ORDER = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d.])", re.ASCII)
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?:[-/]|-?m)(?P<month>\d\d?)",
        r"(?P<year>[12]\d{3})(?:(?P<month>\d\d)(?P<day>\d\d)?)?",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
        r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<year>\d{4})[-/ ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})",
        r"(?P<year>\d{4})[- ]?w(?P<week>\d\d)",
        rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"{_NAME}(?:-|,?[/ ](?=\d{{4}})){_YEAR}",  # Mar-15 is a month, but Mar 15 a day.
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    )
]


class UnknownOrderError(ValueError):
    """The date is one day if the day comes first, and another if the month does."""


def orders_shown(texts: Iterable[str]) -> dict[str, str]:
    """The orders, "dmy" or "mdy", that some text can only be in, each with such a text."""
    shown: dict[str, str] = {}
    for text in texts:
        if parts := _ANY_ORDER.match(_WEEKDAY.sub("", text.lower())):
            first, second = int(parts[1]), int(parts[3])
            if 0 < min(first, second) <= 12 < max(first, second) <= 31:
                shown.setdefault("dmy" if first > 12 else "mdy", text)
    return shown


def is_date(text: str) -> bool:
    """In either order of day and month."""
    for order in "dmy", "mdy":
        with suppress(ValueError, OverflowError):
            return bool(read_date(text, order))
    return False


def read_time_of_day(text: str) -> timedelta:
    """Such as `18:00`, `18.00.00` or `6 pm`. Raises ValueError."""
    if not (clock := _TIME_OF_DAY.fullmatch(text.lower())):
        raise ValueError(text)
    return _since_midnight(clock)


def read_date(text: str, order: str) -> datetime:
    """With its zone, if one is written. Raises ValueError."""
    if len(text) > 64:
        raise ValueError(text)
    if text[4:5] == text[7:8] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(text)  # Only quicker.
    text = _WEEKDAY.sub("", text.lower())
    if not (moment := _MOMENT.fullmatch(text)):
        return _read_day(text, order)
    local = _read_day(moment["date"], order) + _since_midnight(moment)
    if not moment["zone"]:
        return local
    offset = timedelta(hours=int(moment["hours"] or 0), minutes=int(moment["minutes"] or 0))
    return local.replace(tzinfo=timezone(-offset if moment["sign"] == "-" else offset))


def _since_midnight(clock: re.Match[str]) -> timedelta:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if hour > (12 if clock["half"] else 24) or minute > 59 or second > 60:
        raise ValueError(clock.string)
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    fraction = float("0." + (clock["fraction"] or ".0")[1:])
    return timedelta(hours=hour, minutes=minute, seconds=second + fraction)


@lru_cache(maxsize=1024)  # Hourly rows repeat their day.
def _read_day(text: str, order: str) -> datetime:
    if parts := _ANY_ORDER.fullmatch(text):
        first, mark, second, last = parts.groups()
        if order == "ymd" and len(last) == 2:
            return datetime(_year(first), int(second), int(last))
        if mark == "." and len(last) == 2 and len(first + second) < 4:
            raise ValueError(text)  # 1.2.10 is a version.
        if order not in ("dmy", "mdy") and mark != "." and int(first) != int(second):
            month_or_day = int(first), int(second)
            datetime(_year(last), min(month_or_day), max(month_or_day))  # Refuses what is neither.
            raise UnknownOrderError(text)
        day, month = (second, first) if order == "mdy" else (first, second)
        return datetime(_year(last), int(month), int(day))
    for form in _FORMS:
        if match := form.fullmatch(text):
            return _from_fields({key: value for key, value in match.groupdict().items() if value})
    raise ValueError(text)


def _from_fields(fields: dict[str, str]) -> datetime:
    year, month = _year(fields["year"]), int(fields.get("month", 1))
    if "week" in fields:
        return datetime.fromisocalendar(year, int(fields["week"]), 1)
    if "quarter" in fields:
        month = 3 * int(fields["quarter"]) - 2
    if "name" in fields:
        month = _MONTH_NUMBERS.get(fields["name"], 0)
    return datetime(year, month, int(fields.get("day", 1)))


def _year(digits: str) -> int:
    """Two digits are 1969 to 2068, as in POSIX."""
    return int(digits) if len(digits) > 2 else 1969 + (int(digits) - 69) % 100
