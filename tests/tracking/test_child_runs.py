from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from autofs.tracking.child_runs import ChildRun, insert_children, send_child
from autofs.tracking.local_store import build_sqlite_uri, create_database


def test_insert_children_matches_mlflow_client(tmp_path):
    database = tmp_path / "store.db"
    create_database(database)
    client = MlflowClient(build_sqlite_uri(database))
    experiment = client.create_experiment("both", (tmp_path / "artifacts").as_uri())
    parent = client.create_run(experiment, tags={"mlflow.user": "user"}).info.run_id
    metrics = [Metric("front", 0.9, 7, 50), Metric("front", 0.95, 7, 5), Metric("seconds", 1.5, 7, 0)]
    tags = {"mlflow.parentRunId": parent, "mlflow.user": "user", "autofs.error": "'); DROP TABLE runs; --"}
    children = [ChildRun("0: ü", status, 5, 7, tags, [Param("k", "5")], metrics) for status in ("FINISHED", "FAILED")]

    def read_run(run_id):
        history = sorted(
            (metric.step, metric.value, metric.timestamp) for metric in client.get_metric_history(run_id, "front")
        )
        run = client.get_run(run_id).to_dictionary()
        return {key: str(value).replace(run_id, "ID") for key, value in run["info"].items()}, run["data"], history

    expected = [read_run(send_child(client, experiment, child)) for child in children]
    assert list(map(read_run, insert_children(database, parent, children))) == expected
