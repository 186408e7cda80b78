"""Publishing, promoting and rolling back. Each ends in one atomic change that servers follow."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.files import replacing
from ranvier_server.observe.stats import Stats
from ranvier_server.repository.assembly import assemble
from ranvier_server.repository.changes import version_change
from ranvier_server.repository.model import Model
from ranvier_server.repository.policy import Policy, read_config, read_policy, write_policy
from ranvier_server.repository.scan import MODEL_FILE, Found, scan, scan_model
from ranvier_server.running.version import Version, load_version
from ranvier_server.settings import Settings

_MAX_HISTORY = 100


def publish(file: Path, folder: Path, name: str | None = None) -> str:
    """Add `file` as the next version. Only a model's first version goes live by being published."""
    with _file_errors():
        _load(Found(file, {}, None), 1)
        itself = folder.is_dir() and any(found.path == folder for found in scan(folder).values())
        if itself and name not in (None, folder.resolve().name):
            raise RanvierError(
                f"{str(folder)!r} is one model's folder; leave out --name, or give the folder above"
            )
        name = folder.resolve().name if itself else name or file.stem
        if not itself and not re.fullmatch(r"\w[\w .+-]*", name):
            raise RanvierError(f"{name!r} cannot be a model's name; choose one with --name")
        home = folder if itself else folder / name
        if (flat := folder / f"{name}.onnx").exists():
            raise RanvierError(
                f"{str(flat)!r} has no versions; move it to {str(home / '1' / MODEL_FILE)!r} first"
            )
        home.mkdir(parents=True, exist_ok=True)
        with _locked(home) as found:
            policy = _pinned_policy(found)
            number = max([0, *found.versions, *policy.named().values(), *policy.history]) + 1
            if policy.stable is not None:
                write_policy(home, policy)  # First, or the new version would go live as the latest.
            filename = Path(read_config(found).default_model_filename or MODEL_FILE).name
            (draft := home / ".publishing").mkdir(exist_ok=True)
            with replacing(draft / filename) as stream:
                stream.write(file.read_bytes())
            draft.rename(home / str(number))
            if policy.stable is None:
                write_policy(home, replace(policy, stable=number))
                return f"{name} version {number} is published, and stable."
    return (
        f"{name} version {number} is published; version {policy.stable} stays stable until "
        "`ranvier promote`."
    )


def promote(
    folder: Path,
    name: str | None = None,
    version: int | None = None,
    canary: float | None = None,
    shadow: bool = False,
    force: bool = False,
) -> str:
    if canary is not None and (shadow or not 0 < canary <= 100):
        raise RanvierError("give either --shadow, or --canary with a percentage above 0, up to 100")
    with _file_errors(), _locked(_model_folder(folder, name)) as found:
        name, policy = found.path.resolve().name, _pinned_policy(found)
        on_trial = {policy.canary, policy.shadow} - {None}
        if version is None and on_trial - {max(found.versions)}:
            raise RanvierError(
                f"{name} has version {on_trial.pop()} on trial, but its latest is "
                f"{max(found.versions)}; say which with --version"
            )
        number = max(found.versions) if version is None else version
        if number == policy.stable:
            return f"{name} version {number} is already stable."
        new = _load(found, number)
        if not force and policy.stable is not None:
            _refuse_changes(found, policy.stable, new)
        others = replace(
            policy,
            shadow=None if policy.shadow == number else policy.shadow,
            **({"canary": None, "canary_percent": 0} if policy.canary == number else {}),  # type: ignore[arg-type]
        )
        if shadow:
            policy, role = replace(others, shadow=number), "the shadow"
        elif canary is not None:
            policy = replace(others, canary=number, canary_percent=canary)
            role = f"the canary, with {canary:g}% of calls"
        else:
            history = [*policy.history, *([] if policy.stable is None else [policy.stable])]
            policy, role = replace(others, stable=number, history=history[-_MAX_HISTORY:]), "stable"
        write_policy(found.path, policy)
    return f"{name} version {number} is {role}."


def rollback(folder: Path, name: str | None = None) -> str:
    """End a canary or shadow if there is one; otherwise return to the previous stable version."""
    with _file_errors(), _locked(_model_folder(folder, name)) as found:
        name, policy = found.path.resolve().name, _pinned_policy(found)
        if policy.canary is not None or policy.shadow is not None:
            write_policy(found.path, replace(policy, canary=None, canary_percent=0, shadow=None))
            return f"{name} has no canary or shadow now; version {policy.stable} stays stable."
        history = [number for number in policy.history if number in found.versions]
        if not history and not read_policy(found).stable:  # It followed its latest version so far.
            history = sorted(number for number in found.versions if number < (policy.stable or 0))
        if not history:
            raise RanvierError(
                f"{name} has no earlier stable version; choose one with `promote --version`"
            )
        _load(found, history[-1])
        write_policy(found.path, replace(policy, stable=history[-1], history=history[:-1]))
    return f"{name} version {history[-1]} is stable again."


def _refuse_changes(found: Found, stable: int, new: Version) -> None:
    try:
        change = version_change(_load(found, stable), new)
    except RanvierError as error:
        change = f"it cannot be compared ({error})"
    if change:
        raise RanvierError(
            f"version {new.number} could break callers of version {stable}: {change}; train it "
            "with --like the old model, or add --force"
        )


def _pinned_policy(found: Found) -> Policy:
    """The model's policy, with the version that servers have chosen if it names no stable one."""
    policy = read_policy(found)
    if policy.stable is not None:
        return policy
    model = assemble(Model("", found), found, Settings(), lambda _: Stats(), afresh=True)
    stable = model.labels.get("stable")
    return replace(policy, stable=int(stable.number) if stable else None)


def _load(found: Found, number: int) -> Version:
    config = read_config(found)
    file = found.model_file(number, config.default_model_filename)
    try:
        content = file.read_bytes()
        return load_version("", str(number), content, config, found.path, Settings(), Stats())
    except (RanvierError, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        raise RanvierError(f"{str(file)!r} cannot be served: {reason}") from error


def _model_folder(folder: Path, name: str | None) -> Path:
    models = {key: found.path for key, found in scan(folder).items() if found.files is not None}
    if name is None and len(models) == 1:
        return next(iter(models.values()))
    if name not in models:
        problem = f"no published model {name!r}" if name else f"{len(models)} published models"
        raise RanvierError(f"{str(folder)!r} holds {problem}; {suggest(name or '', models)}")
    return models[name]


@contextmanager
def _locked(home: Path) -> Iterator[Found]:
    """Two commands at once take turns, so neither loses the other's change."""
    descriptor = os.open(home / ".lock", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield scan_model(home)
    finally:
        os.close(descriptor)


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RanvierError(f"cannot use {str(error.filename)!r}: {error.strerror}") from error
