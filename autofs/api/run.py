"""`autofs.Run` and `autofs.load`."""

import os
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autofs.api.messages import READ_OPTION_NAMES, OptionTranslator, emit_warning, translate_options
from autofs.records.front import get_feature_unit, select_compact_point, select_representative_points
from autofs.records.trial import Point
from autofs.reporting.choices import compute_best_by_choice
from autofs.reporting.generations import GENERATION_COLUMNS, list_generation_rows
from autofs.reporting.html import write_report
from autofs.reporting.leaks import find_leak
from autofs.reporting.summary import (
    BASELINE_DESCRIPTION,
    RECIPE_COLUMNS,
    clip_point,
    clip_score,
    describe_assessment,
    describe_recipe,
    format_teacher,
    get_assessment,
    get_byte_count,
    get_score_advice,
    list_assessments,
    recommend_point,
    uses_length,
)
from autofs.storage import locations
from autofs.storage.run_directory import JOURNAL_FILE, RunDirectory
from autofs.tracking import read_mlflow_run_id
from autofs.utils.formatting import escape_control_characters, format_count
from autofs.workflows.export import ExportConfig, export_point, get_contents_warning
from autofs.workflows.models import open_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from optuna import Study
    from pandas import DataFrame
    from sklearn.pipeline import Pipeline


_MAX_OVERVIEW_POINTS = 12
_TEST_COLUMNS = ("test_score", "test_low", "test_high")


@translate_options()
def load(path: str | os.PathLike[str] | None = None) -> "Run | Pipeline":
    """Open a run or an exported model. No code from the files is run.

    Parameters
    ----------
    path : path
        A run directory, or an export in any format. The default is the latest run of the working directory.

    Returns
    -------
    Run or Pipeline
        A `Run` for a run directory. For an export, a fitted scikit-learn Pipeline from raw text to label.

    Examples
    --------
    >>> run = autofs.load()
    >>> model = autofs.load(run.export("model.json"))
    >>> model.predict(["My invoice is wrong"]).tolist()
    ['billing']
    """
    resolved_path = locations.find_latest_run() if path is None else Path(path)
    if (resolved_path / JOURNAL_FILE).is_file():
        return Run(resolved_path)
    return open_model(resolved_path).pipeline()


class Run:
    """The results of one search, read from its run directory. `optimize` and `load` return one.

    Printed, or in a notebook, it shows an overview of its front.

    Parameters
    ----------
    path : path
        The run directory.

    Attributes
    ----------
    path : Path
        The absolute path of the run directory.

    Examples
    --------
    >>> run = autofs.Run(autofs.load().path)
    >>> run.path.is_dir()
    True
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._directory = RunDirectory.open(self.path)

    @property
    def front(self) -> "DataFrame":
        """The Pareto front of cross-validated score against size.

        Returns
        -------
        DataFrame
            A row for each point, by increasing size. It has `terms`, `dimensions`, `bytes` (the packed size of
            terms and weights), `score`, `test_score`, its 95% interval `test_low` to `test_high` (NaN without a test
            set), `trustworthy`, `assessment`, `length`, `uncovered`, the main methods, `trial` and the whole
            `recipe`.

        Examples
        --------
        >>> run.front["score"].is_monotonic_increasing
        True
        """
        return _build_point_frame(self._directory, self._directory.front).rename_axis("point")

    @property
    def baseline(self) -> dict[str, Any] | None:
        """The reference model without feature selection: log TF-IDF and a linear SVM on every word.

        Returns
        -------
        dict or None
            The keys of a row of `front`, or None if the run fitted no baseline.

        Examples
        --------
        >>> run.baseline["classifier"]
        'linear-svm'
        """
        point = self._directory.baseline
        return _build_point_row(self._directory, point) if point else None

    @property
    def assessment(self) -> dict[str, Any] | None:
        """How far the test score of the best point can be trusted.

        Returns
        -------
        dict or None
            `trustworthy`, `problems` and `summary`, or None without a test score.

        Examples
        --------
        >>> sorted(run.assessment)
        ['problems', 'summary', 'trustworthy']
        """
        front = self._directory.front
        return describe_assessment(self._directory, front[-1]) if front else None

    @property
    def trials(self) -> "DataFrame":
        """Every trial of the search.

        Returns
        -------
        DataFrame
            A row for each size at which a trial was cross-validated, and one row without a score for any other trial.
            It has `trial`, `state`, `terms`, `dimensions`, `bytes` (if the search counted them), `score`, the main
            methods, `seconds`, `error`, `traceback` and `recipe`.

        Examples
        --------
        >>> best_by_selector = run.trials.groupby("selector")["score"].max()
        """
        rows = [
            {
                "trial": trial.number,
                "state": trial.state,
                "terms": candidate.terms if candidate else None,
                "dimensions": candidate.dimensions if candidate else None,
                "bytes": candidate.byte_count if candidate else None,
                "score": clip_score(self._directory, candidate.score) if candidate else None,
                **{name: trial.recipe[name] for name in RECIPE_COLUMNS},
                "seconds": trial.seconds,
                "error": trial.error,
                "traceback": trial.traceback,
                "recipe": dict(trial.recipe),
            }
            for trial in self._directory.trials.values()
            for candidate in (*trial.candidates,) or (None,)
        ]
        return _build_frame(rows)

    @property
    def study(self) -> "Study":
        """The trials as an Optuna study, for Optuna's plots and importances. Each access builds a new one.

        Returns
        -------
        optuna.Study
            A trial for each recipe, whose `params` are the recipe. A complete trial's `values` are its best
            cross-validated score, which is maximized, and its size at that score, which is minimized.

        Examples
        --------
        >>> len(run.study.trials) == run.trials["trial"].nunique()
        True
        """
        from autofs.search.study import build_study

        trials = sorted(self._directory.trials.values(), key=lambda trial: trial.number)
        return build_study(self._directory.metadata, trials)

    @property
    def generations(self) -> "DataFrame":
        """Every generation of every genetic selector, on the first fold.

        Returns
        -------
        DataFrame
            `trial`, `generation` (from 0), the population's `best_fitness` and `mean_fitness`, the `size` of its
            fittest subset, the `hypervolume` of all subsets so far, and the `selector`.

        Examples
        --------
        >>> best_by_trial = run.generations.groupby("trial")["best_fitness"].max()
        """
        frame = _build_frame(list_generation_rows(self._directory), columns=GENERATION_COLUMNS)
        return frame.astype(dict.fromkeys(("best_fitness", "mean_fitness", "hypervolume"), float))

    @property
    def choices(self) -> "DataFrame":
        """The best cross-validated score of each method, by size.

        Returns
        -------
        DataFrame
            A row for each `kind` and `method`, and a column for each maximum size.

        Examples
        --------
        >>> best_by_classifier = run.choices.loc["classifier"].max(axis=1)
        """
        table = compute_best_by_choice(self._directory)
        scores = {(kind, row["name"]): row["scores"] for kind, rows in table["choices"].items() for row in rows}
        frame = _build_frame(scores, index=table["sizes"], dtype=float).rename_axis(table["count"]).T
        return frame.rename_axis(["kind", "method"]) if scores else frame

    @property
    def mlflow_run_id(self) -> str | None:
        """The MLflow run that this run was logged to.

        Returns
        -------
        str or None
            Its id, or None if the run was not logged.

        Examples
        --------
        >>> is_logged = run.mlflow_run_id is not None
        """
        return read_mlflow_run_id(self.path)

    @translate_options()
    def model(self, max_features: int | None = None, *, point: int | None = None, compact: bool = False) -> "Pipeline":
        """Load the model of one point: the best, unless one of the parameters selects another.

        Parameters
        ----------
        max_features : int
            Select the best point of at most this many terms, or dimensions if the run counts those.
        point : int
            Select this row of `front`.
        compact : bool
            Select the smallest point within 0.01 of the best score.

        Returns
        -------
        Pipeline
            A fitted scikit-learn Pipeline from raw text to label. `model[0].get_feature_names_out()` lists its terms.

        Examples
        --------
        >>> model = run.model(max_features=50)
        >>> len(model[0].get_feature_names_out()) <= 50
        True
        """
        selected_point = self._directory.select_point(max_features, point, compact)
        return self._directory.load_model(selected_point).pipeline()

    @translate_options()
    def export(
        self,
        path: str | os.PathLike[str],
        max_features: int | None = None,
        *,
        point: int | None = None,
        compact: bool = False,
        max_bytes: int | str | None = None,
        format: str | None = None,
        min_confidence: float | None = None,
        refit: bool = False,
        space: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        classifier: Any = None,
        unlabeled: Any = None,
        teacher: str | os.PathLike[str] | None = None,
        off_topic: Any = None,
    ) -> Path:
        """Write the model of one point to a file or, for MLflow, a directory.

        Parameters
        ----------
        path : path
            The output path. It may replace an earlier export, and nothing else.
        max_features, point, compact
            Select the point, as for `model`.
        max_bytes : int or str
            Select the best point whose whole file is at most this size, as in 20000 or "20kB".
        format : {"pickle", "python", "javascript", "json", "mlflow"}
            The default follows the suffix of `path`.
        min_confidence : float
            The exported model's `predict` returns None for a text whose confidence is below this.
        refit : bool
            Fit the model again on the training and test rows. A run stores no texts, so it must have read files.
        space, classifier
            As given to `optimize`. `refit` requires them for a dictionary, an imported method or an estimator.
        unlabeled, teacher, off_topic
            The run's inputs of those names, for `refit`, if they have moved or were not files.

        Returns
        -------
        Path
            `path`.

        Examples
        --------
        >>> run.export("router.py", max_features=50).name
        'router.py'
        """
        extra_inputs = None
        if refit or any(value is not None for value in (unlabeled, teacher, off_topic)):
            # The training code is slow to import.
            from autofs.workflows.extra_inputs import ExtraInputs

            extra_inputs = ExtraInputs(
                unlabeled=unlabeled, teacher=teacher, off_topic=off_topic, on_warning=emit_warning
            )
        space_source = None
        if space is not None or classifier is not None:
            from autofs.search.space.inline import build_space_source

            space_source = build_space_source(space, classifier)
        config = ExportConfig(
            max_features=max_features,
            point=point,
            compact=compact,
            max_bytes=max_bytes,
            format=format,
            min_confidence=min_confidence,
            refit=refit,
            space=space_source,
            extra_inputs=extra_inputs,
        )
        _, model = export_point(self._directory, Path(path), config)
        emit_warning(get_contents_warning(model))
        return Path(path)

    def plot(self) -> "Figure":
        """Plot the front, with size on a logarithmic axis.

        Returns
        -------
        Figure
            A Matplotlib figure.

        Examples
        --------
        >>> run.plot().savefig("front.png")
        """
        from autofs.reporting.plots import plot_front

        return plot_front(self._directory)

    def report(self) -> Path:
        """Write the HTML report to the run directory, replacing any earlier one.

        Returns
        -------
        Path
            The path of the report.

        Examples
        --------
        >>> run.report().name
        'report.html'
        """
        return write_report(self._directory)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        lines = [f"Run({str(self.path)!r})", escape_control_characters(self._format_headline())]
        if self._directory.front:
            lines.append(self._build_overview().to_string(float_format="{:.3f}".format))
        lines += map(escape_control_characters, self._list_notes())
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        table = self._build_overview().to_html(float_format="{:.3f}".format, border=0) if self._directory.front else ""
        notes = [*self._list_notes(), f"Run directory: {self.path}", "See .front, .model(), .plot() and .report()."]
        footer = "<br>".join(map(escape, notes))
        # The classes keep notebooks from reading dollar signs in labels as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self._format_headline())}</b></p>'
            f"{table}<p><small>{footer}</small></p></div>"
        )

    def _list_notes(self) -> list[str]:
        run = self._directory
        leak = find_leak(run)
        notes = [recommend_point(run), format_teacher(run), *list_assessments(run)]
        notes += [leak.summary if leak else None, get_score_advice(run)]
        # The notes give advice for the next search, so they name the keywords of `optimize`.
        translator = OptionTranslator({keyword: keyword for keyword in ("ban", "metric", *READ_OPTION_NAMES)})
        return [translator.translate(note) for note in notes if note]

    def _format_headline(self) -> str:
        run = self._directory
        return (
            f"{run.metadata.corpus.name}: {run.metadata.metric_name} by number of {run.size_unit}. "
            f"{format_count(len(run.front), 'point')} from {format_count(len(run.trials), 'trial')}"
            f"{'' if run.result else ' so far'}."
        )

    def _build_overview(self) -> "DataFrame":
        run = self._directory
        points = list(select_representative_points(run.front, run.size_unit, _MAX_OVERVIEW_POINTS))
        row_names = [_format_point_name(point, run.front) for point in points]
        recipes = [describe_recipe(point.recipe) for point in points]
        if run.baseline:
            points.append(run.baseline)
            row_names.append("baseline")
            recipes.append(BASELINE_DESCRIPTION)
        columns = [get_feature_unit(run.size_unit), "bytes", "length", "score", *_TEST_COLUMNS, "trustworthy"]
        frame = _build_point_frame(run, points)[columns].dropna(axis=1)
        return frame.assign(recipe=recipes).set_axis(row_names)


def _format_point_name(point: Point, front: list[Point]) -> str:
    words = [str(front.index(point))]
    if point is select_compact_point(front):
        words.append("compact")
    if point is front[-1]:
        words.append("best")
    return " ".join(words)


def _build_point_row(run: RunDirectory, point: Point) -> dict[str, Any]:
    assessment = get_assessment(run, point)
    point = clip_point(run, point)
    test_low, test_high = point.test_interval or (None, None)
    return {
        "terms": point.terms,
        "dimensions": point.dimensions,
        "bytes": get_byte_count(run, point),
        "score": point.score,
        "test_score": point.test_score,
        "test_low": test_low,
        "test_high": test_high,
        "trustworthy": assessment.trustworthy if assessment else None,
        "assessment": assessment.summary if assessment else None,
        "length": uses_length(point.recipe),
        "uncovered": point.uncovered_fraction,
        **{name: point.recipe[name] for name in RECIPE_COLUMNS},
        "trial": point.trial,
        "recipe": dict(point.recipe),
    }


def _build_point_frame(run: RunDirectory, points: list[Point]) -> "DataFrame":
    frame = _build_frame([_build_point_row(run, point) for point in points])
    return frame.astype(dict.fromkeys(_TEST_COLUMNS, float)) if points else frame


def _build_frame(data: Any, **options: Any) -> "DataFrame":
    # pandas takes longer to import than most models take to load.
    from pandas import DataFrame

    return DataFrame(data, **options)
