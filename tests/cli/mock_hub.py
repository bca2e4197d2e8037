"""As much of the Hugging Face Hub as a download uses, on the loopback interface."""

import contextlib
import hashlib
import http.server
import json
import threading

COMMIT = "c" * 40
TOKEN = "hf_HIDDEN"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        revision, _, name = path.removeprefix("/org/model/resolve/").partition("/")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.answer(403, error="GatedRepo")
        elif path.startswith("/api/models/org/model/") and hub.lists_files:
            files = [{"rfilename": name} for name in hub.files]
            self.answer(200, json.dumps({"id": "org/model", "sha": COMMIT, "siblings": files}).encode())
        elif not path.startswith("/org/model/"):
            self.answer(404, error="RepoNotFound")
        elif revision not in ("main", "v1", COMMIT):
            self.answer(404, error="RevisionNotFound")
        elif name in hub.broken:
            self.answer(400)
        elif name in hub.files:
            hub.served += [name] * (self.command == "GET")
            self.answer(200, hub.files[name])
        else:
            self.answer(404, error="EntryNotFound")

    do_HEAD = do_GET

    def answer(self, status, body=b"", error=""):
        self.send_response(status)
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(body).hexdigest(), "X-Error-Code": error}
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def mock_hub(files):
    """Serves `files`, by name, as the gated model org/model."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.files, hub.served, hub.broken, hub.lists_files = files, [], set(), True
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.shutdown()
