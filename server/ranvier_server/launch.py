"""Starting the server."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ranvier_proto.cores import serving_workers
from ranvier_proto.errors import RanvierError
from ranvier_server.settings import Settings


def serve(path: str | os.PathLike[str], settings: Settings | None = None) -> None:
    """Serve a model file or a folder until SIGTERM or Ctrl-C. Call it from the main thread."""
    settings = settings or Settings()
    settings = replace(settings, workers=settings.workers or serving_workers())
    if settings.engine == "fast" and not find_spec("h2corn"):
        raise RanvierError("--engine fast needs h2corn: install Ranvier's extra `fast`")
    # Read on import by grpcio, which logs outside our format, and NumPy, which starts threads.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    import uvloop

    from ranvier_server.observe.logs import start_logging
    from ranvier_server.processes.listeners import open_listeners

    listeners = open_listeners(settings)
    start_logging(settings.log_format)
    with listeners.grpc, listeners.http:
        if settings.workers > 1:
            from ranvier_server.processes.supervisor import Supervisor

            uvloop.run(Supervisor(Path(path), settings, listeners).run())
        else:
            from ranvier_server.processes.worker import serve_alone

            uvloop.run(serve_alone(Path(path), settings, listeners))
