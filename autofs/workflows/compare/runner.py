"""Run a comparison, from reading its corpora to writing its result files."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autofs.methods import KINDS
from autofs.records.recipe import Recipe
from autofs.search.executors.local import Executor, LocalExecutor
from autofs.storage.locations import check_output_directory
from autofs.workflows.compare.config import BenchmarkDataset, ComparisonConfig, read_datasets
from autofs.workflows.compare.grid import GridEvaluator
from autofs.workflows.compare.output import create_output_directory, write_result_files
from autofs.workflows.compare.results import Comparison, CorpusResults, Result
from autofs.workflows.compare.significance import compare_across_corpora, compare_across_folds


def run_comparison(
    sources: Sequence[str | Path],
    config: ComparisonConfig,
    on_corpus: Callable[[BenchmarkDataset], None] = lambda dataset: None,
    on_step: Callable[[str], None] = lambda description: None,
) -> Comparison:
    """Compare the contenders of `config` on each of `sources`, and write the results to a new directory.

    `on_corpus` is called before each corpus and `on_step` before each job. After a KeyboardInterrupt, the
    partial results are written and returned; if there are none, the interrupt is raised again.
    """
    contenders = config.resolve_contenders()
    check_output_directory(config.out)
    datasets = read_datasets(sources, config)
    comparison = Comparison(
        folder=create_output_directory(config.out),
        sizes=list(config.sizes),
        contenders={name: _describe_contender(contender) for name, contender in contenders.items()},
    )
    try:
        # The executor closes first, because Windows cannot delete files that a worker has memory-mapped.
        with (
            TemporaryDirectory(prefix="autofs-", ignore_cleanup_errors=True) as temporary_directory,
            closing(LocalExecutor(config.jobs)) as executor,
        ):
            runner = _CorpusRunner(
                comparison=comparison,
                contenders=contenders,
                config=config,
                executor=executor,
                temporary_directory=Path(temporary_directory),
                on_step=on_step,
            )
            for dataset in datasets:
                on_corpus(dataset)
                runner.evaluate_dataset(dataset)
    except KeyboardInterrupt:
        comparison.interrupted = True
    finally:
        if comparison.corpora:
            comparison.standings = compare_across_corpora(comparison.corpora)
            write_result_files(comparison)
        elif not config.out:
            with suppress(OSError):
                comparison.folder.rmdir()
    if not comparison.corpora:
        raise KeyboardInterrupt
    return comparison


def _describe_contender(contender: Recipe | str) -> dict[str, Any]:
    if isinstance(contender, str):
        return {"space": contender}
    return {kind: contender[kind] for kind in KINDS}


@dataclass(frozen=True)
class _CorpusRunner:
    comparison: Comparison
    contenders: dict[str, Recipe | str]
    config: ComparisonConfig
    executor: Executor
    temporary_directory: Path
    on_step: Callable[[str], None]

    def evaluate_dataset(self, dataset: BenchmarkDataset) -> None:
        """Append the results on `dataset` to the comparison, even if they are incomplete."""
        recipes = {name: recipe for name, recipe in self.contenders.items() if isinstance(recipe, Recipe)}
        spaces = {name: space for name, space in self.contenders.items() if isinstance(space, str)}
        with TemporaryDirectory(dir=self.temporary_directory, ignore_cleanup_errors=True) as dataset_directory:
            grid = GridEvaluator(dataset, self.executor, Path(dataset_directory), self.config.seed)
            space_results: dict[str, Result] = {}
            try:
                grid.cross_validate(recipes, self.config.sizes, self.on_step)
                grid.score_test_set()
                for name, space in spaces.items():
                    space_results[name] = self._evaluate_space(space, dataset)
            finally:
                self.comparison.corpora.append(self._collect_results(dataset, grid, space_results))

    def _evaluate_space(self, space: str, dataset: BenchmarkDataset) -> Result:
        # Optuna is slow to import.
        from autofs.workflows.compare.spaces import evaluate_space

        return evaluate_space(space, dataset, self.config, self.executor, self.temporary_directory, self.on_step)

    def _collect_results(
        self, dataset: BenchmarkDataset, grid: GridEvaluator, space_results: dict[str, Result]
    ) -> CorpusResults:
        available_results = grid.results | space_results
        results = {name: available_results.get(name, Result()) for name in self.contenders}
        for result in results.values():
            if len(result.cells) < len(self.config.sizes) and not result.problem:
                result.problem = "interrupted"
        return CorpusResults(
            name=dataset.name,
            rows=len(dataset.train),
            test_rows=len(dataset.test or ()),
            metric=dataset.metric.name,
            folds=len(dataset.folds),
            words=grid.word_count,
            baseline=grid.baseline.cells.get(grid.word_count),
            results=results,
            significance=compare_across_folds(results, dataset.folds),
        )
