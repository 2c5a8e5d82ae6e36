import json
import re
import shutil
import signal
import socket
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import pytest

from autofs.tracking.local_store import build_sqlite_uri


def test_ui_serves_runs_on_loopback_only(ui_server):
    url, run_id, processes = ui_server
    base, experiment = re.fullmatch(r"(.*)/#/experiments/(\d+)/runs\?workflowType=machine_learning", url).groups()
    with urlopen(f"{base}/api/2.0/mlflow/runs/get?run_id={run_id}") as response:
        info = json.load(response)["run"]["info"]
    assert info["experiment_id"] == experiment
    assert "a%20copy" in info["artifact_uri"]
    assert {connection.laddr.ip for process in processes for connection in process.net_connections()} == {"127.0.0.1"}


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_ui_shows_run_and_plot_in_browser(ui_server):
    url, run_id, _ = ui_server
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        page.goto(url)
        page.locator(f"a[href*='{run_id}']").first.wait_for()
        page.goto(f"{url.partition('?')[0]}/{run_id}/artifacts/front.png")
        plot = page.locator("img[src^='data:image'][alt*='front'], img[src^='blob:']").first
        plot.wait_for()
        page.wait_for_function("image => image.complete", arg=plot.element_handle())
        assert plot.evaluate("image => image.naturalWidth") == 990


def test_ui_reports_why_it_cannot_start(autofs, run_cli_in, tickets_run, tmp_path, request):
    request.addfinalizer(partial(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM)))
    assert "no MLflow store" in autofs("ui", expect=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert "is taken" in run_cli_in(tickets_run.parent, "ui", "--port", port, expect=2).stderr
        assert "UI of its own" in autofs("ui", "--tracking-uri", f"http://127.0.0.1:{port}", expect=2).stderr
    (tmp_path / "notes.db").write_text("These are not the bytes of a database.")
    assert "cannot be read" in autofs("ui", "--tracking-uri", "sqlite:///notes.db", expect=2).stderr


def test_ui_experiment_accepts_artifacts_from_sqlite_client(ui_server):
    from mlflow import MlflowClient

    url, _, processes = ui_server
    experiment_id = MlflowClient(url.partition("/#")[0]).create_experiment("created in the UI")
    directory = Path(processes[0].cwd())
    client = MlflowClient(build_sqlite_uri(directory / "mlruns" / "mlflow.db"))
    run_id = client.create_run(experiment_id).info.run_id
    client.log_text(run_id, "content", "file.txt")
    assert len(list(directory.glob(f"mlruns/artifacts/**/{run_id}/artifacts/file.txt"))) == 1
    with urlopen(f"{url.partition('/#')[0]}/get-artifact?run_uuid={run_id}&path=file.txt") as response:
        assert response.read() == b"content"
