"""Work on a Dask cluster.

Data travels in worker plugins, which the scheduler hands once to each worker, even one that joins
later. Scattered data would not do: Dask drops its idle copies, and loses it with its last holder.
"""

import asyncio
import hashlib
import logging
import pickle
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from threadpoolctl import threadpool_limits

from ranvier_proto import __version__
from ranvier_proto.errors import RanvierError
from ranvier_trainer.extras import from_extra
from ranvier_trainer.workers import Pool, Work

with from_extra("cluster", "--cluster"):
    import cloudpickle
    import distributed
    from distributed import KilledWorker, SchedulerPlugin, WorkerPlugin
    from distributed.comm.core import CommClosedError
    from distributed.utils import silence_logging_cmgr

_WAIT_FOR_WORKERS_SECONDS = 60
# Arrays of this many bytes travel apart from the work, so that later work can use them again.
_LARGE_ARRAY = 1 << 14


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """TLS and timeouts come from Dask's own configuration."""
    if not isinstance(address, str) or not address.strip():
        raise RanvierError(
            f"`cluster` takes a scheduler's address, such as tls://HOST:8786, not {address!r}"
        )
    client = _client_for(address)
    try:
        yield Cluster(client)
    except KilledWorker as error:
        raise RanvierError(
            "one job ended every worker that tried it; the workers may need more memory"
        ) from error
    except (CancelledError, OSError) as error:
        if client.status == "running" and not isinstance(error, CommClosedError):
            raise
        raise RanvierError(f"lost the Dask scheduler at {address!r}") from error
    finally:
        # Or Dask logs a traceback for giving up on a lost scheduler.
        with silence_logging_cmgr(logging.CRITICAL):
            client.close()


def _client_for(address: str) -> Any:
    # In two steps, since a client that failed and was not closed holds up the exit for a minute.
    client: Any = distributed.Client.__new__(distributed.Client)
    try:
        client.__init__(address, set_as_default=False, name="ranvier")
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        client.__del__()
        reason = error.__cause__ or error
        raise RanvierError(f"cannot reach a Dask scheduler at {address!r}: {reason}") from error
    return client


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        # By digest, the plugin that holds each array that was sent.
        self._places: dict[str, str] = {}
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError:
            raise RanvierError(
                "the cluster has no workers; start some with `dask worker`"
            ) from None
        self._register(_Cleaner(client.id))

    def slots(self) -> int:
        return sum(self._client.nthreads().values()) or 1

    @contextmanager
    def pool(self, work: Work) -> Iterator[Pool]:
        name = self._send(work)
        # Not the client's own executor, which loses the error of a future that Dask cancels.
        running: set[Any] = set()

        def submit(item: Any) -> Future[Any]:
            result: Future[Any] = Future()

            def settle(remote: Any) -> None:
                try:
                    result.set_result(remote.result())
                except BaseException as error:
                    result.set_exception(error)
                running.discard(remote)

            remote = self._client.submit(run_item, name, item, pure=False)
            running.add(remote)
            remote.add_done_callback(settle)
            return result

        try:
            yield Pool(submit, self.slots)
        finally:
            if self._client.status == "running":
                with suppress(OSError):
                    self._client.cancel(list(running))
                    self._client.unregister_worker_plugin(name)

    def _send(self, work: Work) -> str:
        """Gives the name of the work's parcel."""
        arrays: list[str] = []
        new: dict[str, bytes] = {}

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _LARGE_ARRAY:
                return True
            arrays.append(digest := hashlib.sha256(buffer.raw()).hexdigest())
            if digest not in self._places:
                new[digest] = bytes(buffer.raw())
            return False

        content = cloudpickle.dumps(work, protocol=5, buffer_callback=stays_inside)
        if new:
            self._places |= dict.fromkeys(new, self._register(_Arrays(new)))
        return self._register(_Parcel(content, [(self._places[each], each) for each in arrays]))

    def _register(self, plugin: Any) -> str:
        plugin.name = name = f"{self._client.id}/{uuid.uuid4().hex}"
        try:
            self._client.register_plugin(plugin)
        except ImportError as error:
            raise RanvierError(
                f"the cluster lacks {error.name}; install Ranvier {__version__} with the "
                "`cluster` extra on the scheduler and on every worker"
            ) from error
        return name


class _Arrays(WorkerPlugin):
    def __init__(self, by_digest: dict[str, bytes]) -> None:
        self.by_digest = by_digest


class _Parcel(WorkerPlugin):
    """Pickled work and, for each of its large arrays, a plugin's name and a digest."""

    def __init__(self, content: bytes, arrays: list[tuple[str, str]]) -> None:
        self.content, self.arrays, self.version = content, arrays, __version__
        self.work: Work | None = None


class _Cleaner(SchedulerPlugin):
    """Takes a client's parcels off the cluster when it leaves, even if it was killed."""

    name: str

    def __init__(self, client: str) -> None:
        self.client = client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            self._cleaning = asyncio.create_task(self._clean(scheduler))

    async def _clean(self, scheduler: Any) -> None:
        for name in list(scheduler.worker_plugins):
            if name.startswith(f"{self.client}/"):
                await scheduler.unregister_worker_plugin(None, name)
        scheduler.remove_plugin(self.name)


_unpacking = threading.Lock()


def run_item(name: str, item: Any) -> Any:
    """On a worker. Its threads share the work and its arrays, which are read-only."""
    parcels: dict[str, Any] = distributed.get_worker().plugins

    def check(share: float) -> None:
        if name not in parcels:
            raise RanvierError("the run was abandoned")

    check(0)
    parcel = parcels[name]
    if parcel.version != __version__:
        raise RanvierError(
            f"a worker has Ranvier {__version__} and this machine {parcel.version}; "
            "install the same release on all"
        )
    with _unpacking:
        if parcel.work is None:
            # First, since unpickling computes, and more threads would round differently.
            threadpool_limits(1, "blas")
            arrays = [parcels[place].by_digest[digest] for place, digest in parcel.arrays]
            parcel.work = pickle.loads(parcel.content, buffers=arrays)
    return parcel.work(item, check)
