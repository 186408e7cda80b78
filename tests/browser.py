"""A local page in headless Chromium.

with open_page(path_or_loopback_url) as (page, problems):
    page.evaluate("document.title")
    page.screenshot(path=picture, full_page=True)
    assert problems == []
"""

import functools
import http.server
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from serving import PATIENCE_SECONDS, program

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def open_page(where, width=1200, height=900):
    """Playwright's page, and a list of its errors, dialogs and requests for outside addresses."""
    problems = []

    def stay_local(route):
        url = urlsplit(route.request.url)
        if url.scheme in ("file", "data", "blob") or url.hostname == "127.0.0.1":
            route.continue_()
        else:
            problems.append(f"request: {route.request.url}")
            route.abort()

    def note_dialog(dialog):
        problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    chromium = program("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.route("**/*", stay_local)
        page.on("dialog", note_dialog)
        page.on("pageerror", lambda error: problems.append(f"exception: {error}"))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.goto(where.resolve().as_uri() if isinstance(where, Path) else where)
        yield page, problems


@contextmanager
def static_site(folder):
    """The loopback URL of a folder, for pages that fetch files."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
