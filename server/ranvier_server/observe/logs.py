"""Logs on standard error, as JSON lines or as text. They never hold a request's values."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

# What `extra=` may add to a line.
_FIELDS = ("model", "version", "sha256", "reason", "grpc", "http", "worker")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message, trace = record.getMessage(), ""
        if record.name != "ranvier":
            message = message.partition("\n")[0]  # Further down, asyncio quotes results and errors.
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's text can quote a request, so only its type and frames are kept.
            trace = "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
        time = datetime.fromtimestamp(record.created, UTC)
        if not self._as_json:
            printable = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
            return f"{time.astimezone():%H:%M:%S} {printable}\n{trace}".rstrip()
        line = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": message,
            "pid": record.process,
            **{name: record.__dict__[name] for name in _FIELDS if name in record.__dict__},
        }
        return json.dumps(line | ({"traceback": trace} if trace else {}))


def start_logging(log_format: str) -> None:
    handler = logging.StreamHandler()
    as_json = not sys.stderr.isatty() if log_format == "auto" else log_format == "json"
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("ranvier").setLevel(logging.INFO)
    logging.captureWarnings(True)
