import tracemalloc

from autofs.corpus import ReadOptions
from autofs.workflows.models import open_model
from autofs.workflows.predict import Predictions


def test_predictions_use_constant_memory(tickets_run, tmp_path):
    model = open_model(tickets_run)
    peaks = []
    for row_count in (3000, 9000):
        (tmp_path / "new.csv").write_text("text,note\n" + f"a refund,{'x' * 1000}\n" * row_count)
        predictions = Predictions(model, tmp_path / "new.csv", ReadOptions())
        tracemalloc.start()
        predictions.save(tmp_path / "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
