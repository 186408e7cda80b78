"""Lists the models under a path, with enough about each file to notice that it changed."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

MODEL_FILE, POLICY_FILE, CONFIG_FILE = "model.onnx", "policy.json", "config.pbtxt"

# Inode, size and times, through any symlinks: so a swapped link counts as a change.
Stamp: TypeAlias = tuple[int, int, int, int]
Stamps: TypeAlias = dict[str, Stamp]


@dataclass(frozen=True)
class Found:
    # NAME.onnx, which is version 1, or the folder NAME.
    path: Path
    # The files in each version's folder.
    versions: dict[int, Stamps]
    # The files beside the versions: the policy, config.pbtxt and label files. None for NAME.onnx.
    files: Stamps | None

    def model_file(self, number: int, filename: str = "") -> Path:
        if self.files is None:
            return self.path
        file = self.path / str(number) / Path(filename or MODEL_FILE).name
        return file / MODEL_FILE if file.is_dir() else file


def scan(path: Path, known: Collection[str] = ()) -> dict[str, Found]:
    """`path` is a model file, one model's folder, or a folder of either. Raises OSError.

    A folder is a model once it has held a model file, so those in `known` stay so while refilled.
    """
    status = path.stat()
    if not stat.S_ISDIR(status.st_mode):
        return {_name(path.stem): Found(path, {1: {"": _stamp(status)}}, None)}
    files, folders = _entries(path)
    name = _name(Path(os.path.normpath(path.absolute())).name)
    if _is_model(itself := scan_model(path), name in known and len(known) == 1):
        return {name: itself}
    models = {
        _name(file.removesuffix(".onnx")): Found(path / file, {1: {"": stamp}}, None)
        for file, stamp in files.items()
        if file.endswith(".onnx")
    }
    for folder in folders:
        with suppress(FileNotFoundError, PermissionError):
            if _is_model(found := scan_model(path / folder), _name(folder) in known):
                models[_name(folder)] = found
    return models


def scan_model(folder: Path) -> Found:
    files, folders = _entries(folder)
    versions = {}
    for name in folders:
        if name.isascii() and name.isdigit() and name == str(int(name)):
            with suppress(FileNotFoundError, PermissionError):
                versions[int(name)], nested = _entries(f"{folder}/{name}")
                if MODEL_FILE in nested:  # Triton also takes model.onnx/model.onnx.
                    versions[int(name)] |= _entries(f"{folder}/{name}/{MODEL_FILE}")[0]
    return Found(folder, versions, files)


def _is_model(found: Found, known: bool) -> bool:
    has_file = any(MODEL_FILE in files for files in found.versions.values())
    return bool(found.versions) and (has_file or known or CONFIG_FILE in (found.files or ()))


def _entries(folder: Path | str) -> tuple[Stamps, list[str]]:
    """Hidden names are skipped: they are drafts, or the targets of Kubernetes' links."""
    files, folders = {}, []
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # A dangling link, or a file deleted just now.
                if entry.name.startswith("."):
                    continue
                if entry.is_dir():
                    folders.append(entry.name)
                elif entry.is_file():
                    files[entry.name] = _stamp(entry.stat())
    return files, folders


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _name(filename: str) -> str:
    return filename.encode(errors="replace").decode()
