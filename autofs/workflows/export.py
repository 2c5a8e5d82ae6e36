"""Write a point of a run, or a retrained model, to a file, and describe what was written."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autofs.corpus import Corpus, ReadOptions
from autofs.errors import InputError
from autofs.export import (
    MLFLOW_METADATA_FILE,
    SUFFIXES,
    check_destination,
    find_unsupported_reason,
    resolve_format,
    write_export,
)
from autofs.export.components import iter_components
from autofs.export.formats import get_suffix_format
from autofs.records.recipe import Recipe
from autofs.records.trial import Point
from autofs.reporting.summary import (
    clip_point,
    describe_assessment,
    describe_rarest_class,
    get_floor_scores,
    get_min_score,
    uses_length,
)
from autofs.runtime.documents import Kernel, Neighbours
from autofs.runtime.metadata import TestScores
from autofs.runtime.model import Model
from autofs.runtime.packing import compute_model_size
from autofs.storage.run_directory import RunDirectory
from autofs.utils.formatting import format_count
from autofs.workflows.export_size import parse_byte_count, select_point_by_file_size
from autofs.workflows.models import check_not_an_input, read_corpus_for_model

if TYPE_CHECKING:
    from autofs.search.space.inline import SpaceSource
    from autofs.workflows.extra_inputs import ExtraInputs

_LANGUAGE_BY_FORMAT = {"python": "Python", "javascript": "JavaScript"}


@dataclass(frozen=True)
class ExportConfig:
    """The options of `autofs export`. The fields after `refit` name the run's inputs for it."""

    max_features: int | None = None
    point: int | None = None
    compact: bool = False
    max_bytes: int | str | None = None
    format: str | None = None
    min_confidence: float | None = None
    refit: bool = False
    corpus: str | None = None
    test: str | None = None
    space: "SpaceSource | None" = None
    extra_inputs: "ExtraInputs | None" = None

    def __post_init__(self) -> None:
        if (self.corpus or self.test or self.space) and not self.refit:
            raise InputError("--corpus, --test and --space name the files for --refit. Add it, or leave them out.")
        if self.extra_inputs and not self.refit:
            raise InputError("--unlabeled, --teacher and --off-topic are inputs of --refit. Add it, or leave them out.")
        selects_point = self.max_features is not None or self.point is not None or self.compact
        if selects_point and self.max_bytes is not None:
            raise InputError("Choose the point in one way only: --max-bytes, --max-features, --point or --compact.")


def export_point(run: RunDirectory, path: Path, config: ExportConfig) -> tuple[Point, Model]:
    """Write the point that `config` selects to `path`, and return it and the model that was written."""
    point = run.select_point(config.max_features, config.point, config.compact)
    check_not_an_input(path, config.corpus, config.test, *_list_input_paths(config.extra_inputs))
    extra_sources = run.metadata.extra_sources
    check_not_an_input(path, extra_sources.unlabeled_path, extra_sources.off_topic_path)
    source = run.metadata.source
    if source:
        check_not_an_input(path, source.corpus_path, source.test_path)
    format_name = resolve_format(path, config.format)
    check_destination(path, format_name)
    load_model = partial(_load_model, run, config)
    refit_model = partial(_refit_model, run, config) if config.refit and run.metadata.test_row_count else None
    if config.max_bytes is None:
        model = load_model(point)
        _check_format_support(run, point, model, format_name)
        if refit_model:
            model = refit_model(point)
    else:
        max_bytes = parse_byte_count(config.max_bytes)
        point, model = select_point_by_file_size(run.front, max_bytes, format_name, load_model, refit_model)
    write_export(model, path, format_name)
    return point, model


def _list_input_paths(extra_inputs: "ExtraInputs | None") -> list[str | Path]:
    sources = [extra_inputs.unlabeled, extra_inputs.off_topic] if extra_inputs else []
    return [source for source in sources if isinstance(source, str | Path)]


def _load_model(run: RunDirectory, config: ExportConfig, point: Point) -> Model:
    return _apply_min_confidence(run.load_model(point), config)


def _refit_model(run: RunDirectory, config: ExportConfig, point: Point) -> Model:
    """Fit the point's recipe on the training and test sets together."""
    # The training code is slow to import.
    from autofs.workflows.retrain import refit_on_all_rows

    model = refit_on_all_rows(run, run.load_model(point), config.corpus, config.test, config.space, config.extra_inputs)
    return _apply_min_confidence(model, config)


def _apply_min_confidence(model: Model, config: ExportConfig) -> Model:
    return model if config.min_confidence is None else model.with_min_confidence(config.min_confidence)


def export_retrained_model(
    model: Model,
    source: str,
    options: ReadOptions,
    *,
    output_path: Path,
    format_name: str | None,
    same_terms: bool,
    space: str | None,
    on_corpus: Callable[[Corpus], None],
    extra_inputs: "ExtraInputs | None" = None,
) -> tuple[Model, dict[str, Any]]:
    """Retrain `model` on the file `source` and write it to `output_path`. `on_corpus` is called before training.

    Return the new model and the output of `autofs retrain --json`.
    """
    from autofs.workflows.retrain import read_retraining_corpus, retrain_model, summarize_changes

    check_not_an_input(output_path, source, *_list_input_paths(extra_inputs))
    check_destination(output_path, resolve_format(output_path, format_name))
    corpus = read_retraining_corpus(
        model, options, partial(read_corpus_for_model, model, source, allows_new_classes=True)
    )
    on_corpus(corpus)
    new_model = retrain_model(model, corpus, same_terms, space, extra_inputs)
    write_export(new_model, output_path, format_name)
    summary = _describe_export(new_model, output_path, format_name) | summarize_changes(model, new_model, corpus)
    return new_model, summary


def describe_exported_point(
    run: RunDirectory, point: Point, model: Model, path: Path, format_name: str | None
) -> dict[str, Any]:
    """Return the output of `autofs export --json`."""
    clipped_point = clip_point(run, point)
    return _describe_export(model, path, format_name) | {
        "test_score": clipped_point.test_score,
        "test_interval": clipped_point.test_interval,
        "point": run.front.index(point),
        "floor": get_floor_scores(run, point),
        "rarest_class": describe_rarest_class(run, point),
        "assessment": describe_assessment(run, point),
    }


def _describe_export(model: Model, path: Path, format_name: str | None) -> dict[str, Any]:
    metadata = model.metadata
    test_scores = metadata.test_scores or TestScores()
    min_score = get_min_score(metadata.settings)
    return {
        "path": str(path),
        "format": resolve_format(path, format_name),
        "bytes": sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()),
        "packed_bytes": compute_model_size(model),
        "min_confidence": model.classifier.min_confidence or None,
        "corpus": metadata.corpus_name,
        "terms": metadata.term_count,
        "dimensions": metadata.dimension_count,
        "metric": metadata.metric_name,
        "score": None if metadata.score is None else max(min_score, metadata.score),
        "test_score": test_scores.score,
        "test_interval": test_scores.interval,
        "recipe": metadata.recipe,
        "refit": metadata.is_refitted,
        "length": uses_length(Recipe(metadata.recipe or {})),
    }


def get_contents_warning(model: Model) -> str | None:
    """Return a privacy warning if `model` stores vectors of training documents."""
    recipe = model.metadata.recipe
    has_documents = any(isinstance(component, Neighbours | Kernel) for component in iter_components(model))
    if not has_documents and not (recipe and Recipe(recipe).keeps_documents):
        return None
    return (
        "This model stores vectors of training documents, which reveal the terms in each. "
        "Share it only with those who may see the corpus."
    )


def choose_retrained_path(model_path: Path, format_name: str | None) -> Path:
    """Return an unused path in the current directory, for `format_name` or else the format of `model_path`."""
    output_format = resolve_format(model_path, format_name) if format_name else _detect_format(model_path)
    separator = "_" if output_format == "python" else "-"  # A module name cannot contain a hyphen.
    stem = f"{model_path.resolve().stem}{separator}retrained"
    suffix = SUFFIXES[output_format]
    path = Path(f"{stem}{suffix}")
    number = 1
    while path.exists():
        number += 1
        path = Path(f"{stem}{number}{suffix}")
    return path


def _detect_format(model_path: Path) -> str:
    if (model_path / MLFLOW_METADATA_FILE).is_file():
        return "mlflow"
    return get_suffix_format(model_path) if model_path.is_file() else "pickle"


def _check_format_support(run: RunDirectory, point: Point, model: Model, format_name: str) -> None:
    """Raise InputError, naming the best alternative points, if `model` cannot be written in `format_name`."""
    reason = find_unsupported_reason(model, format_name)
    if not reason:
        return
    front = run.front

    def describe_point(other: Point) -> str:
        size = format_count(other.terms, "term")
        return f"--point {front.index(other)} ({size}, cross-validated score {other.score:.3f})"

    supported_points = [other for other in front if not find_unsupported_reason(run.load_model(other), format_name)]
    smaller_points = [other for other in supported_points if other.terms <= point.terms]
    if not supported_points:
        remedy = "No point of this run can: choose another --format, or search with --space words."
    else:
        remedy = f"The best that can is {describe_point(supported_points[-1])}"
        if smaller_points and smaller_points[-1] is not supported_points[-1]:
            remedy += f"; the best that is no larger, {describe_point(smaller_points[-1])}"
        remedy += "."
    language = _LANGUAGE_BY_FORMAT.get(format_name, format_name)
    raise InputError(f"Point {front.index(point)} cannot be written as {language}: {reason}. {remedy}")
