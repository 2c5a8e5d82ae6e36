"""Classify a stream of rows in constant memory."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any

from autofs.corpus import ReadOptions, stream_rows
from autofs.corpus.formats.json_values import encode_json
from autofs.corpus.streaming import stream_feature_batches
from autofs.corpus.table import Row, get_record
from autofs.errors import InputError
from autofs.export import check_destination
from autofs.inspection.contributions import list_deciding_terms
from autofs.inspection.predictions import BatchPrediction, compute_weighted_values
from autofs.reporting.tables import write_csv, write_xlsx
from autofs.runtime.columns import FeatureReader
from autofs.runtime.model import Model
from autofs.storage.output_records import check_replaceable, record_output
from autofs.utils.files import write_atomically
from autofs.workflows.models import TrainingSchema, check_not_an_input

_MAX_BATCH_ROWS = 2000
_MAX_BATCH_CHARACTERS = 500_000
PROBABILITY_DECIMALS = 4


def check_output_path(output_path: Path, source: str | Path, model_path: Path) -> None:
    """Raise InputError if `output_path` is not writable, or is the input file or the model."""
    check_destination(output_path)
    check_not_an_input(output_path, source, model_path)


class Predictions:
    """A one-shot iterable of a file's rows with prediction columns appended. Iteration updates the counts."""

    def __init__(
        self,
        model: Model,
        source: str | Path,
        options: ReadOptions,
        min_confidence: float | None = None,
        explain: bool = False,
        probabilities: bool = False,
    ) -> None:
        """`min_confidence` replaces the threshold that `model` stores."""
        self._model = model if min_confidence is None else model.with_min_confidence(min_confidence)
        self._uses_stored_threshold = min_confidence is None
        self.min_confidence = self._model.classifier.min_confidence
        self._include_terms = explain
        self._include_probabilities = probabilities
        self.notes: list[str] = []
        self.row_count = 0
        self.empty_text_count = 0
        self.low_confidence_count = 0
        self._input_header, self._batches = _stream_batches(model, source, options, self.notes)
        output_names = ["label", "confidence"]
        if explain:
            output_names.append("terms")
        if probabilities:
            output_names += [f"p({name})" for name in model.classifier.class_names]
        # A nested object `label` appears in the header only as `label.key`.
        parent_keys = [name.partition(".")[0] for name in self._input_header]
        self._output_header = _make_unique(output_names, [*self._input_header, *parent_keys])
        self.header = [*self._input_header, *self._output_header]

    @property
    def labelled_count(self) -> int:
        return self.row_count - self.low_confidence_count - self.empty_text_count

    def __iter__(self) -> Iterator[list[Any]]:
        """Yield rows as in `header`. A missing prediction is None; multiple labels and terms are lists."""
        return ([*cells, *outputs] for cells, outputs in self._predict_rows())

    def _predict_rows(self) -> Iterator[tuple[Row, list[Any]]]:
        for rows, inputs in self._batches:
            output_columns = self._predict_batch(inputs)
            for index, (cells, label, confidence, *details) in enumerate(zip(rows, *output_columns, strict=True)):
                self.row_count += 1
                if isinstance(inputs, list) and not inputs[index]:
                    self.empty_text_count += 1
                    yield cells, [None] * len(output_columns)
                elif label is None:
                    self.low_confidence_count += 1
                    yield cells, [None, confidence, *details]
                else:
                    yield cells, [label, confidence, *details]

    def _predict_batch(self, inputs: Any) -> list[list[Any]]:
        """Return the values of each output column."""
        values = compute_weighted_values(self._model, inputs)
        prediction = BatchPrediction.from_values(self._model, values)
        labels = self._model.classifier.decode_labels(prediction.indicators).astype(object)
        rounded_confidence = prediction.confidence.round(PROBABILITY_DECIMALS)
        # A stored threshold acts as it does in the export. The option applies to the confidence that is written.
        confidence = prediction.confidence if self._uses_stored_threshold else rounded_confidence
        labels[confidence < self.min_confidence] = None
        columns = [labels.tolist(), rounded_confidence.tolist()]
        if self._include_terms:
            columns.append(list_deciding_terms(self._model, values, prediction.indicators))
        if self._include_probabilities:
            columns += prediction.probabilities.round(PROBABILITY_DECIMALS).T.tolist()
        return columns

    def save(self, path: Path, as_json: bool = False, overwrite: bool = False) -> None:
        """Write atomically in the format of the extension. Without `overwrite`, replace only an earlier output."""
        text_writers: dict[str, Callable[[IO[str]], None]] = {
            **dict.fromkeys(("", ".csv", ".txt"), self.write_csv),
            ".tsv": partial(self.write_csv, separator="\t"),
            ".json": self.write_json,
            ".jsonl": self.write_json_lines,
        }
        suffix = ".json" if as_json else path.suffix.lower()
        if suffix != ".xlsx" and suffix not in text_writers:
            raise InputError(f"predict cannot write {suffix} files. End -o with .csv, .tsv, .xlsx, .json or .jsonl.")
        if not overwrite:
            check_replaceable(path)
        with write_atomically(path) as file:
            if suffix == ".xlsx":
                write_xlsx(file, self._generate_flat_rows(), len(self._input_header))
            else:
                with TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text_file:
                    text_writers[suffix](text_file)
            if not overwrite:  # The file may have been edited while the rows were classified.
                check_replaceable(path)
        record_output(path)

    def write_csv(self, file: IO[str], separator: str = ",") -> None:
        escaped_count = write_csv(file, self._generate_flat_rows(), separator)
        if escaped_count:
            self.notes.append(
                f"Cells that could act as formulas or terminal escapes ({escaped_count:,}) were given a leading ' "
                "or a spelled-out \\x1b. JSON and xlsx output keep them as they are."
            )

    def write_json(self, file: IO[str]) -> None:
        file.write("[")
        for index, record in enumerate(self._encode_records()):
            file.write(f",\n{record}" if index else f"\n{record}")
        file.write("\n]\n")

    def write_json_lines(self, file: IO[str]) -> None:
        file.writelines(f"{record}\n" for record in self._encode_records())

    def _encode_records(self) -> Iterator[str]:
        for cells, outputs in self._predict_rows():
            record = get_record(self._input_header, cells)
            names = self._output_header
            if not record.keys().isdisjoint(names):  # In a pipe, a key can first appear after the sample.
                names = _make_unique(names, record)
            yield encode_json(record | dict(zip(names, outputs, strict=True)))

    def _generate_flat_rows(self) -> Iterator[list[Any]]:
        """Yield the header and the rows, with lists of labels and terms converted to strings."""
        has_separator_in_class = any("|" in name for name in self._model.classifier.class_names)
        yield self.header
        for cells, (label, confidence, *details) in self._predict_rows():
            if isinstance(label, list):
                # An empty list is written as [], because an empty cell is a missing prediction.
                as_json = has_separator_in_class or not label
                label = json.dumps(label, ensure_ascii=False) if as_json else "|".join(map(str, label))
            if self._include_terms and details[0] is not None:
                details[0] = " | ".join(details[0])
            yield [*cells, label, confidence, *details]


def _make_unique(names: Iterable[str], existing_names: Iterable[str]) -> list[str]:
    """Prefix each of `names` with "predicted_" until it differs, ignoring case, from `existing_names`."""
    existing_keys = {name.casefold() for name in existing_names}
    unique_names = []
    for name in names:
        while name.casefold() in existing_keys:
            name = f"predicted_{name}"
        unique_names.append(name)
    return unique_names


def _stream_batches(
    model: Model, source: str | Path, options: ReadOptions, notes: list[str]
) -> tuple[Row, Iterator[tuple[list[Row], Any]]]:
    """Return the header of `source`, and batches of its rows with the model's input for them."""
    if isinstance(model.counter, FeatureReader):
        schema = TrainingSchema.from_model(model)
        return stream_feature_batches(source, options, schema, schema.required_feature_names, notes)
    header, rows = stream_rows(source, options, tuple(model.counter.text_columns), notes=notes)
    return header, (([cells for cells, _ in batch], [text for _, text in batch]) for batch in _batch_rows(rows))


def _batch_rows(rows: Iterable[tuple[Row, str]]) -> Iterator[list[tuple[Row, str]]]:
    batch = []
    character_count = 0
    for cells, text in rows:
        batch.append((cells, text))
        character_count += sum(map(len, cells))
        if len(batch) == _MAX_BATCH_ROWS or character_count >= _MAX_BATCH_CHARACTERS:
            yield batch
            batch = []
            character_count = 0
    if batch:
        yield batch
