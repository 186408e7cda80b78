"""The models being served, kept in step with their files."""

import asyncio
import logging
from dataclasses import replace
from pathlib import Path
from time import thread_time

from grpc import StatusCode

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.status import CallError
from ranvier_server.observe.stats import Stats
from ranvier_server.repository.assembly import assemble
from ranvier_server.repository.model import Model
from ranvier_server.repository.scan import Found, scan
from ranvier_server.settings import Settings

log = logging.getLogger("ranvier")

# Files must look the same for this long before they are read, in case they are still being copied.
_SETTLE_SECONDS = 0.25
# Looking at the files may take this share of a core; a huge folder is looked at less often.
_SCAN_SHARE = 0.004
# Counters outlive their version for a while, so that a scrape sees their last values.
_RETIRED_STATS = 16


class Repository:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.models: dict[str, Model] = {}
        self.stats: dict[str, Stats] = {}
        # Models that a caller loaded or unloaded, which overrides `--only`.
        self.chosen: dict[str, bool] = {}
        self._path, self._settings = path, settings
        self._changing = asyncio.Lock()
        self._scan_seconds = 0.0
        self._unreadable = False

    def model(self, name: str) -> Model:
        if model := self.models.get(name):
            return model
        raise CallError(
            StatusCode.NOT_FOUND, f"there is no model {name!r}; {suggest(name, self.models)}"
        )

    async def open(self) -> None:
        """The first load. A folder may hold broken models, but a single file must work."""
        try:
            found = scan(self._path)
        except OSError as error:
            raise RanvierError(f"cannot serve {str(self._path)!r}: {error.strerror}") from error
        is_file = not self._path.is_dir()
        for name in sorted(found):
            await self._update(name, found[name], quiet=is_file)
        for model in self.models.values():
            if is_file and "1" in model.reasons:
                raise RanvierError(f"cannot serve {str(self._path)!r}: {model.reasons['1']}")
        for name in {*self._settings.only, *self._settings.batch} - found.keys():
            log.warning(f"there is no model {name!r} yet; {suggest(name, found)}")
        if not found:
            log.warning(f"{self._path} holds no NAME.onnx or NAME/VERSION/model.onnx yet")

    async def watch(self) -> None:
        """Polls, which works the same through swapped links and on network file systems."""
        while interval := self._settings.poll_seconds:
            await asyncio.sleep(max(interval, self._scan_seconds / _SCAN_SHARE))
            try:
                await self._follow_changes(min(interval, _SETTLE_SECONDS))
                self._unreadable = False
            except OSError as error:
                if not self._unreadable:
                    log.warning(f"cannot read {self._path}, so nothing changes: {error.strerror}")
                self._unreadable = True

    async def choose(self, name: str, load: bool) -> None:
        """Load or unload a model. `name` is only ever compared with what the folder lists."""
        async with self._changing:
            found = await asyncio.to_thread(self._scan)
            if name not in found:
                raise CallError(
                    StatusCode.NOT_FOUND, f"there is no model {name!r}; {suggest(name, found)}"
                )
            self.chosen[name] = load
            await self._update(name, found[name], afresh=True)
        if load and "stable" not in (model := self.models[name]).labels:
            raise RanvierError(f"cannot load {name!r}: {'; '.join(model.reasons.values())}")

    def _scan(self) -> dict[str, Found]:
        started = thread_time()
        found = scan(self._path, set(self.models))
        self._scan_seconds = thread_time() - started
        return found

    async def _follow_changes(self, settle_seconds: float) -> None:
        first = await asyncio.to_thread(self._scan)
        if first == {name: model.found for name, model in self.models.items()}:
            return
        await asyncio.sleep(settle_seconds)
        async with self._changing:
            second = await asyncio.to_thread(self._scan)
            for name in self.models.keys() - first.keys() - second.keys():
                log.info(f"{name} is gone", extra={"model": name})
                del self.models[name]
            for name, found in second.items():
                known = self.models.get(name)
                if found == first.get(name) and not (known and known.found == found):
                    await self._update(name, found)

    async def _update(
        self, name: str, found: Found, afresh: bool = False, quiet: bool = False
    ) -> None:
        old = self.models.get(name) or Model(name, found)
        if not self.chosen.get(name, not self._settings.only or name in self._settings.only):
            if old.versions:
                log.info(f"{name} is unloaded", extra={"model": name})
            self.models[name] = Model(name, found, reasons={"": "unloaded"}, is_unloaded=True)
            return

        def stats(number: str) -> Stats:
            return self.stats.get(f"{name}/{number}") or Stats()

        try:
            new = await asyncio.to_thread(assemble, old, found, self._settings, stats, afresh)
        except Exception:
            log.exception(f"{name} failed to load through a fault in the server")
            reasons = {"": "a fault in the server; its log has the traceback"}
            new = replace(old, found=found, reasons=reasons)
        self.models[name] = new
        self._keep_stats(new)
        if new.versions or not quiet:
            _log_changes(old, new)

    def _keep_stats(self, model: Model) -> None:
        self.stats |= {f"{model.name}/{number}": v.stats for number, v in model.versions.items()}
        live = {f"{name}/{v}" for name, each in self.models.items() for v in each.versions}
        for key in [key for key in self.stats if key not in live][:-_RETIRED_STATS]:
            del self.stats[key]


def _log_changes(old: Model, new: Model) -> None:
    for number, reason in new.reasons.items():
        if old.reasons.get(number) != reason:
            subject = f"{new.name} version {number}" if number else new.name
            fields = {"model": new.name, "version": number, "reason": reason}
            log.warning(f"{subject}: {reason}", extra=fields)
    for label, version in new.labels.items():
        if label != "latest" and old.labels.get(label) is not version:
            fields = {"model": new.name, "version": version.number, "sha256": version.sha256}
            log.info(f"{new.name} version {version.number} is {label}", extra=fields)
