"""What a client must know of a model before it joins or splits tables for it."""

from typing import NamedTuple

from ranvier.client.connections import Connections
from ranvier_proto.runtime.cells import Cells, distinct, is_array, text_of
from ranvier_proto.runtime.date_text import orders_shown
from ranvier_proto.runtime.names import fold
from ranvier_proto.status import CallError
from ranvier_proto.v1 import prediction_pb2 as pb
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_DATE

_MOST_FILES = 4096


class Traits(NamedTuple):
    """The two ways in which a row's answer can depend on the rows beside it."""

    # False for a forecaster, whose rows are one history.
    is_by_row: bool = False
    # A cell such as 31/01/2020 decides the order of day and month for its whole column.
    date_columns: frozenset[str] = frozenset()

    def telling_dates(self, name: str, cells: Cells) -> list[str]:
        """A cell of this column for each order of day and month that it shows."""
        if not self.date_columns or fold(str(name)) not in self.date_columns:
            return []
        if is_array(cells, "M"):
            return []
        return list(orders_shown(map(text_of, distinct(cells).values)).values())


class Catalogue:
    """Traits by the hash of a model's file, so that they cannot go stale."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._by_hash: dict[str, Traits] = {}
        self._last_hash: dict[tuple[str, str], str] = {}

    async def expected(self, model: str, version: str, deadline: float) -> Traits:
        """A guess at the version that will answer. Check it with `confirms`."""
        traits = self._by_hash.get(self._last_hash.get((model, version), ""))
        return traits or await self.look_up(model, version, deadline)

    async def look_up(self, model: str, version: str, deadline: float) -> Traits:
        request = pb.DescribeRequest(model=model, version=version)
        reply = await self._connections.call("Describe", request, deadline)
        if len(self._by_hash) >= _MOST_FILES:
            self._by_hash, self._last_hash = {}, {}
        traits = self._by_hash[reply.sha256] = _traits_of(reply)
        self._last_hash[model, version] = reply.sha256
        return traits

    async def confirms(
        self, traits: Traits, version: str, reply: pb.PredictResponse, deadline: float
    ) -> bool:
        """Whether the file that gave this reply, when asked for `version`, has these traits."""
        self.note(version, reply)
        if reply.sha256 not in self._by_hash:
            try:
                await self.look_up(reply.model, reply.version, deadline)
            except CallError:
                return False
        return self._by_hash.get(reply.sha256) == traits

    def note(self, version: str, reply: pb.PredictResponse) -> None:
        self._last_hash[reply.model, version] = reply.sha256


def _traits_of(reply: pb.DescribeResponse) -> Traits:
    manifest = reply.manifest
    dates = (fold(column.name) for column in manifest.inputs if column.kind == COLUMN_KIND_DATE)
    is_by_row = reply.HasField("manifest") and not manifest.HasField("forecast")
    return Traits(is_by_row, frozenset(dates))
