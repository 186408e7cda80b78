"""Builds a model's next state from its files, beside the state that is still serving."""

from collections.abc import Callable
from dataclasses import replace

from ranvier_proto.errors import RanvierError
from ranvier_server.observe.stats import Stats
from ranvier_server.repository import plan
from ranvier_server.repository.changes import manifest_change, version_change
from ranvier_server.repository.model import Model
from ranvier_server.repository.policy import read_config, read_policy
from ranvier_server.repository.scan import POLICY_FILE, Found
from ranvier_server.running.version import Version, load_version
from ranvier_server.settings import Settings


def assemble(
    old: Model, found: Found, settings: Settings, stats: Callable[[str], Stats], afresh: bool
) -> Model:
    """Slow, so call it off the event loop. `afresh` gives what a newly started server would serve.

    Whatever fails to load, what was serving goes on serving.
    """
    try:
        return _Assembly(old, found, settings, stats, afresh).build()
    except RanvierError as error:
        return replace(old, found=found, reasons={"": str(error)}, is_unloaded=False)


class _Assembly:
    def __init__(
        self,
        old: Model,
        found: Found,
        settings: Settings,
        stats: Callable[[str], Stats],
        afresh: bool,
    ) -> None:
        self._old, self._found, self._settings, self._stats = old, found, settings, stats
        self._afresh = afresh
        self._policy, self._config = read_policy(found), read_config(found)
        self._candidates = plan.candidates(found.versions, self._policy, self._config)
        self._tried: dict[int, Version | None] = {}
        self._sources = dict(old.sources)
        self._reasons: dict[str, str] = {}

    def build(self) -> Model:
        policy = self._policy
        named = {label: self._version(number) for label, number in policy.named().items()}
        stable = named.get("stable") or self._choose_stable() or self._old.labels.get("stable")
        wanted = plan.kept(self._candidates, policy, self._config, self._settings.all_versions)
        loaded = [stable, *named.values(), *map(self._version, wanted)]
        ordered = sorted(filter(None, loaded), key=lambda version: int(version.number))
        named |= {"stable": stable, "latest": ordered[-1] if ordered else None}
        labels = {label: version for label, version in named.items() if version}
        return Model(
            self._old.name,
            self._found,
            {version.number: version for version in ordered},
            {version.number: self._sources[version.number] for version in ordered},
            labels,
            policy.canary_percent / 100 if "canary" in labels else 0,
            self._reasons,
        )

    def _choose_stable(self) -> Version | None:
        live = None if self._afresh else self._old.labels.get("stable")
        if self._policy.stable is not None:
            # The named version is broken, so running replicas are still on the one before it.
            earlier = map(self._version, reversed(self._policy.history))
            return live or next(filter(None, earlier), None)
        start = None
        if live is None and len(self._candidates) > 1 and not self._settings.accept_changes:
            start = plan.established(self._found, self._candidates)
        for number in self._candidates:
            if (version := self._version(number)) is None:
                continue
            change = ""
            if live and number > int(live.number) and not self._settings.accept_changes:
                change = version_change(live, version)
            elif start and number > start[0] and version.predictor:
                change = manifest_change(start[1], version.predictor.manifest)
            if not change:
                return version
            self._reasons[version.number] = (
                f"held back, because {change}; train it with --like the old model, or switch "
                "with `ranvier promote --force`"
            )
        return None

    def _version(self, number: int) -> Version | None:
        if number not in self._tried:
            loaded = self._old.versions.get(str(number))
            try:
                self._tried[number] = self._load(number, loaded)
            except (RanvierError, OSError) as error:
                self._reasons[str(number)] = getattr(error, "strerror", None) or str(error)
                self._tried[number] = loaded
        return self._tried[number]

    def _load(self, number: int, loaded: Version | None) -> Version:
        beside = {key: s for key, s in (self._found.files or {}).items() if key != POLICY_FILE}
        source = (self._found.versions.get(number), beside)
        if loaded and self._sources[loaded.number] == source:
            return loaded
        file = self._found.model_file(number, self._config.default_model_filename)
        if not file.is_file():
            raise RanvierError(f"{number}/{file.name} is missing")
        version = load_version(
            self._old.name,
            str(number),
            file.read_bytes(),
            self._config,
            self._found.path,
            self._settings,
            self._stats(str(number)),
        )
        guarded = not (self._afresh or self._settings.accept_changes)
        replaced = loaded and guarded and loaded.sha256 != version.sha256
        if loaded and replaced and (change := version_change(loaded, version)):
            raise RanvierError(
                f"its new file is held back, because {change}; train it with --like the old "
                "model, or restart the server to switch"
            )
        self._sources[version.number] = source
        return version
