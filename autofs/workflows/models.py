"""Open the run or the model that a command is given, and read data in the model's schema."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from autofs.corpus import Corpus, ReadOptions, read_corpus
from autofs.errors import InputError
from autofs.export import MLFLOW_METADATA_FILE, load_model
from autofs.runtime.columns import FeatureReader
from autofs.runtime.feature_table import InputLayout
from autofs.runtime.model import Model
from autofs.storage.locations import find_latest_run
from autofs.storage.run_directory import JOURNAL_FILE, RunDirectory


@dataclass(frozen=True)
class TrainingSchema:
    """The columns and classes of a model's training corpus, which new data is matched against."""

    text_columns: list[str]
    label_column: str
    classes: list[str]
    multilabel: bool
    allows_new_classes: bool = False
    layout: InputLayout | None = None
    feature_names: list[str] = field(default_factory=list)
    required_feature_names: list[str] = field(default_factory=list)
    """The columns that the model reads. Retraining may select from all of `feature_names`."""

    @classmethod
    def from_model(cls, model: Model, *, allows_new_classes: bool = False) -> "TrainingSchema":
        reader = model.counter if isinstance(model.counter, FeatureReader) else None
        return cls(
            text_columns=model.counter.text_columns,
            label_column=model.counter.label_column,
            classes=model.classifier.class_names,
            multilabel=model.classifier.multilabel,
            allows_new_classes=allows_new_classes,
            layout=reader.layout if reader else None,
            feature_names=reader.layout.get_feature_names() if reader else [],
            required_feature_names=reader.column_names if reader else [],
        )


def open_run(path: Path | None) -> RunDirectory:
    """Open the run at `path` or, by default, the latest."""
    return RunDirectory.open(path or find_latest_run())


def open_model(path: Path, max_features: int | None = None, point: int | None = None, compact: bool = False) -> Model:
    """Load the export at `path` or, if `path` is a run, the selected point (by default, the best)."""
    selects_point = max_features is not None or point is not None or compact
    is_run = path.is_dir() and not (path / MLFLOW_METADATA_FILE).is_file()
    if not (selects_point or is_run):
        return load_model(path)
    if selects_point and path.exists() and not (path / JOURNAL_FILE).is_file():
        raise InputError(
            f"--max-features, --point and --compact select a point of a run, and {path} is not a run directory."
        )
    run = RunDirectory.open(path)
    return run.load_model(run.select_point(max_features, point, compact))


def read_corpus_for_model(
    model: Model, source: str | Path, options: ReadOptions, *, allows_new_classes: bool = False
) -> Corpus:
    """Read a labelled file with the columns and the label spelling of `model`."""
    return read_corpus(source, options, like=TrainingSchema.from_model(model, allows_new_classes=allows_new_classes))


def read_weighted_corpus(model: Model, options: ReadOptions, read: Callable[[ReadOptions], Corpus]) -> Corpus:
    """Call `read` with `options`, whose weight column defaults to that of the model's training data."""
    corpus = read(replace(options, weight=options.weight or model.counter.weight_column or None))
    if options.weight and corpus.weights is None:
        raise InputError(f"--weight: {corpus.name} has no column {options.weight!r}. Check its name.")
    return corpus


def check_not_an_input(output_path: Path, *sources: str | Path | None) -> None:
    """Raise InputError if `output_path` is the same file as one of `sources`."""
    for source in filter(None, sources):
        if output_path.exists() and Path(source).exists() and output_path.samefile(source):
            raise InputError(f"Writing {output_path} would replace the file that is read. Choose another -o.")
