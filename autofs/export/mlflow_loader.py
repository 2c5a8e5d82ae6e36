"""MLflow's loader module for an exported model. It is copied into the export with the runtime."""

from pathlib import Path
from typing import Any

from autofs.runtime import storage
from autofs.runtime.columns import FeatureReader
from autofs.runtime.model import Model


class PyfuncModel:
    """Predicts labels or, with the parameter `probabilities`, a table with a column for each class."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        reads_columns = isinstance(self._model.counter, FeatureReader)
        texts = model_input if reads_columns else self._select_texts(model_input)
        if params and params.get("probabilities"):
            import pandas as pd

            return pd.DataFrame(self.predict_proba(texts), columns=self._model.classifier.classes)
        return self._model.classifier.predict(self._model.transform(texts)).tolist()

    def predict_proba(self, texts: Any) -> Any:
        return self._model.classifier.predict_proba(self._model.transform(texts))

    def get_raw_model(self) -> Any:
        return self._model.pipeline()

    def _select_texts(self, table: Any) -> Any:
        names = self._model.counter.text_columns or ["text"]
        # For an unnamed input, MLflow passes the table's first column, whatever its name.
        if len(names) == 1 and table.columns[0] not in (0, names[0], "text"):
            raise ValueError(
                f"The model reads {names[0]!r}, not {table.columns[0]!r}. Send that column first, or alone."
            )
        # MLflow converts to a single row {"text": ["one", "two"]}.
        if len(table) == 1 and isinstance(table.iloc[0, 0], list):
            return table.explode(list(table.columns))
        return table


def _load_pyfunc(data_path: str) -> PyfuncModel:
    with Path(data_path).open("rb") as file:
        return PyfuncModel(storage.load(file))
