"""The record of a search, from which an interrupted one goes on.

A search follows from its folds' outcomes alone, so it resumes by running again and finding them
here. Each is a line of JSON, marked with the fingerprint of its data and options.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from ranvier_proto.errors import RanvierError
from ranvier_trainer.tuning.validation import Attempt, Outcome

_FIRST_LINE = b'{"format": "ranvier study"}\n'


def check_study(path: Path) -> None:
    """Before the run: whatever is there already must be a study."""
    if path.exists() and not path.is_file():
        raise RanvierError(f"{str(path)!r} is no file; name one for --study")
    if not os.access(path if path.exists() else path.parent, os.R_OK | os.W_OK):
        raise RanvierError(f"cannot write {str(path)!r}: it is read-only, or its folder is missing")
    with suppress(FileNotFoundError), path.open("rb") as file:
        if file.read(len(_FIRST_LINE)) not in (_FIRST_LINE, b""):
            raise RanvierError(f"{str(path)!r} is not a study; name another file with --study")


class Study:
    """Without a path, it is kept in memory only."""

    def __init__(self, path: Path | None, fingerprint: str) -> None:
        self._path, self._fingerprint = path, fingerprint
        self._outcomes: dict[str, Outcome] = {}
        # Lines from other data or options. They stay in the file, and count for nothing.
        self.foreign = 0
        if path is None:
            return
        self._append(b"")
        content = path.read_bytes()
        if not content.endswith(b"\n"):
            self._append(b"\n" if content else _FIRST_LINE)
        for line in content.splitlines()[1:]:
            # A line that was cut short is a fold to run again.
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                if entry["study"] == fingerprint:
                    attempt = Attempt(*(entry[name] for name in Attempt._fields))
                    self._outcomes[_key(attempt)] = Outcome(*(entry[n] for n in Outcome._fields))
                else:
                    self.foreign += 1

    def __len__(self) -> int:
        return len(self._outcomes)

    def get(self, attempt: Attempt) -> Outcome | None:
        return self._outcomes.get(_key(attempt))

    def add(self, attempt: Attempt, outcome: Outcome) -> None:
        self._outcomes[_key(attempt)] = outcome
        entry = {"study": self._fingerprint, **attempt._asdict(), **outcome._asdict()}
        self._append(json.dumps(entry).encode() + b"\n")

    def _append(self, text: bytes) -> None:
        if self._path is None:
            return
        try:
            with self._path.open("a+b") as file:
                file.write(text)
        except OSError as error:
            raise RanvierError(f"cannot write {str(self._path)!r}: {error.strerror}") from error


def _key(attempt: Attempt) -> str:
    return json.dumps(attempt, sort_keys=True)
