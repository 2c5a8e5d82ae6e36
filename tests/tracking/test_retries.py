"""Transient HTTP errors, injected by a proxy in front of a real MLflow server."""

import threading
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from autofs.tracking import Tracker, TrackingConfig, log_comparison, retries


class ProxyHandler(BaseHTTPRequestHandler):
    def forward_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            self.server.request_counts.update(["all", self.path])
            status = self.server.choose_error(self.path, self.server.request_counts)
        content = b"injected error"
        # A gateway may report an error for a request that the server has executed.
        if status in (None, 502):
            with closing(HTTPConnection(self.server.upstream)) as connection:
                connection.request(self.command, self.path, body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                content = content if status else response.read()
                status = status or response.status
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward_request  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def proxy(ui_server):
    """`choose_error(path, request_counts)` returns the status to inject, or None."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as server:
        server.upstream = urlsplit(ui_server[0]).netloc
        server.uri = f"http://127.0.0.1:{server.server_port}"
        server.lock = threading.Lock()
        server.request_counts = Counter()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_run_is_logged_once_despite_transient_errors(released_run, proxy, open_logged_run):
    def choose_error(path, request_counts):
        if path.endswith(("/runs/create", "/logged-models")) and request_counts[path] in (1, 4):
            return 502
        return {0: 429, 7: 408, 14: 500, 21: 503, 28: 520}.get(request_counts["all"] % 35)

    upstream = f"http://{proxy.upstream}"
    MlflowClient(upstream).create_experiment("unreliable", "mlflow-artifacts:/unreliable")
    proxy.choose_error = choose_error
    assert Tracker(released_run, TrackingConfig(proxy.uri, "unreliable")).finish(300) is None
    proxy.choose_error = lambda *_: None
    store = open_logged_run(released_run, upstream)
    assert (store.parent.info.status, len(store.runs)) == ("FINISHED", 1 + 4)
    assert len(store.client.list_artifacts(store.id, "terms")) == store.parent.data.metrics["points"]
    (model,) = store.client.search_logged_models([store.parent.info.experiment_id])
    assert model.status == "READY"


def test_comparison_is_logged_once_despite_transient_errors(proxy):
    def choose_error(path, request_counts):
        if request_counts[path] == 1:
            return 502 if path.endswith("/runs/create") else 429
        return None

    proxy.choose_error = choose_error
    assert log_comparison(TrackingConfig(proxy.uri, "throttled"), "all", {}, {"score": 1}, [], seconds=300) is None
    client = MlflowClient(f"http://{proxy.upstream}")
    (run,) = client.search_runs([client.get_experiment_by_name("throttled").experiment_id])
    assert (run.info.status, run.data.metrics) == ("FINISHED", {"score": 1})


def test_permanent_error_is_not_retried(proxy):
    proxy.choose_error = lambda *_: 403
    assert "403" in log_comparison(TrackingConfig(proxy.uri), "all", {}, {}, [], seconds=300)
    assert max(count for path, count in proxy.request_counts.items() if path != "all") == 1


def test_retry_until_timeout_backs_off_and_stops(monkeypatch):
    delays = []
    monkeypatch.setattr(retries, "sleep", delays.append)
    monkeypatch.setattr(retries, "monotonic", lambda: sum(delays))

    def fail():
        raise MlflowException("too many 503 error responses")

    with pytest.raises(MlflowException):
        retries.retry_until_timeout(fail, on_error=lambda error: None, timeout_seconds=20)
    assert delays == [0.5, 1, 2, 4, 8]
