"""The editor's web server. It answers its own page, on this computer, and nobody else."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.serving import WSGIRequestHandler, make_server

from carilab_protocols.errors import CarilabError
from carilab_stimuli.landmarks.editor.album import Album
from carilab_stimuli.landmarks.editor.routes import routes_for

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _application(album: Album, secret: str, host: str, finished: threading.Event) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    # The secret keeps out other accounts on this computer, which loopback does not.
    app.register_blueprint(routes_for(album, finished), url_prefix=f"/{secret}")

    @app.before_request
    def refuse_other_sites() -> None:
        if (
            request.host != host
            or request.headers.get("Origin", f"http://{host}") != f"http://{host}"
            or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        ):
            abort(403)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


class _QuietHandler(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        """The terminal is for the user, not for a log of requests."""


@dataclass(frozen=True)
class Editor:
    url: str
    finished: threading.Event
    """Set once the user has pressed Finish."""


@contextmanager
def serving(album: Album, port: int = 0) -> Iterator[Editor]:
    """Serve the editor while the block runs. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise CarilabError(f"Port {port} cannot be used ({error}). Choose another, or name none.") from error
    with listener:
        host = f"{HOST}:{listener.getsockname()[1]}"
        secret, finished = secrets.token_hex(16), threading.Event()
        app = _application(album, secret, host, finished)
        server = make_server(HOST, port, app, True, request_handler=_QuietHandler, fd=listener.fileno())
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield Editor(f"http://{host}/{secret}/", finished)
        finally:
            server.shutdown()
            thread.join()
