"""Starting the server."""

import os
from pathlib import Path

from ranvier_server.settings import Settings


def serve(path: str | os.PathLike[str], settings: Settings | None = None) -> None:
    """Serve a model file or a folder until SIGTERM or Ctrl-C. Call it from the main thread."""
    settings = settings or Settings()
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
