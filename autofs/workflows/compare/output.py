"""Write a comparison to its output directory and to MLflow."""

import io
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from autofs.errors import InputError
from autofs.reporting.tables import write_csv
from autofs.storage.locations import MLRUNS_DIRECTORY
from autofs.tracking import TrackingConfig, log_comparison
from autofs.utils.files import write_atomically
from autofs.workflows.compare.config import ComparisonConfig
from autofs.workflows.compare.results import SCORE_DECIMALS, SECONDS_DECIMALS, Comparison

FOLDS_FILE = "folds.csv"
SUMMARY_FILE = "comparison.json"
PLOT_FILE = "scores.png"
_COMPARISONS_DIRECTORY = MLRUNS_DIRECTORY / "comparisons"


def create_output_directory(requested_directory: Path | None) -> Path:
    """Create `requested_directory` or, by default, a new directory in mlruns/comparisons."""
    default_name = f"{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:8]}"
    directory = requested_directory or _COMPARISONS_DIRECTORY / default_name
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create {requested_directory or _COMPARISONS_DIRECTORY}: {error.strerror}. Choose another --out."
        ) from None
    return directory


def write_result_files(comparison: Comparison) -> None:
    # Matplotlib is slow to import.
    from autofs.workflows.compare.plot import write_plot

    folds_csv = io.StringIO()
    write_csv(folds_csv, _generate_fold_rows(comparison))
    content_by_name = {FOLDS_FILE: folds_csv.getvalue(), SUMMARY_FILE: json.dumps(comparison.to_json(), indent=2)}
    for name, content in content_by_name.items():
        with write_atomically(comparison.folder / name) as file:
            file.write(content.encode(errors="backslashreplace"))
    with write_atomically(comparison.folder / PLOT_FILE) as file:
        write_plot(comparison, file)


def _generate_fold_rows(comparison: Comparison) -> Iterator[list[Any]]:
    yield ["corpus", "method", "k", "fold", "metric", "score", "terms", "dimensions", "reduction", "seconds"]
    for corpus in comparison.corpora:
        for name, result in corpus.results.items():
            seconds = round(result.seconds, SECONDS_DECIMALS)
            for k, cell in sorted(result.cells.items()):
                reduction = round(corpus.compute_reduction(cell), SCORE_DECIMALS)
                score_by_fold: dict[int | str, float] = dict(enumerate(cell.fold_scores, 1))
                if cell.test_score is not None:
                    score_by_fold["test"] = round(cell.test_score, SCORE_DECIMALS)
                for fold, score in score_by_fold.items():
                    key_cells = [corpus.name, name, k, fold, corpus.metric]
                    yield [*key_cells, score, cell.terms, cell.dimensions, reduction, seconds]


def log_to_mlflow(comparison: Comparison, config: ComparisonConfig, tracking_config: TrackingConfig) -> str | None:
    """Log the mean scores and the result files as one MLflow run. Return a warning if logging failed."""
    params = {
        "corpora": ", ".join(corpus.name for corpus in comparison.corpora),
        "methods": ", ".join(comparison.contenders),
        "with": ", ".join(config.shared),
        "k": ", ".join(map(str, comparison.sizes)),
        "metric": ", ".join(dict.fromkeys(corpus.metric for corpus in comparison.corpora)),
        "folds": config.folds,
        "seed": config.seed,
    }
    if config.spaces:
        params |= {"trials": config.trials, "count": config.count}
    metrics = {
        f"score/{corpus.name}/{name}": result.mean
        for corpus in comparison.corpora
        for name, result in corpus.results.items()
        if result.mean is not None
    }
    if comparison.standings:
        metrics |= {f"mean_rank/{name}": rank for name, rank in comparison.standings.mean_ranks.items()}
    artifacts = [comparison.folder / name for name in (FOLDS_FILE, SUMMARY_FILE, PLOT_FILE)]
    return log_comparison(tracking_config, f"compare {comparison.folder.name}", params, metrics, artifacts)
