"""`autofs optimize`."""

import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from autofs.cli import START_TIME, options
from autofs.cli.options import (
    BUDGET_SECTION,
    EXECUTION_SECTION,
    MLFLOW_SECTION,
    OBJECTIVE_SECTION,
    OUTPUT_SECTION,
    SEARCH_SPACE_SECTION,
    VALIDATION_SECTION,
    declare_flag,
    declare_option,
)
from autofs.errors import InputError

if TYPE_CHECKING:
    from autofs.corpus import ReadOptions
    from autofs.storage.run_directory import RunDirectory

EXAMPLES = """
autofs optimize tickets.csv
autofs optimize train.csv --test test.csv --time 2m --max-features 200
autofs optimize tickets.csv --unlabeled inbox.txt --teacher minishlab/potion-base-8M
autofs optimize mail.csv --min-precision spam=0.99
autofs optimize tickets.csv --trials 40 --seed 1 --out runs/tickets
"""


@options.add_read_options()
def run_command(
    corpus: options.CorpusArgument,
    time: Annotated[
        float | None,
        declare_option(
            BUDGET_SECTION,
            "DURATION",
            "The deadline for the whole command, as in 90, 90s, 2m or 1h: 60 seconds by default, and none with "
            "--trials.",
            parser=options.parse_duration,
        ),
    ] = None,
    trials: Annotated[
        int | None,
        declare_option(BUDGET_SECTION, "N", "The number of trials. A seed then gives the same front for any --jobs."),
    ] = None,
    generations: Annotated[
        int | None, declare_option(BUDGET_SECTION, "N", "The generations of each genetic search.")
    ] = None,
    metric: options.MetricOption = None,
    min_precision: Annotated[
        str | None,
        declare_option(OBJECTIVE_SECTION, "CLASS=P", "Maximise a class's recall at this precision, as in spam=0.99."),
    ] = None,
    max_features: Annotated[
        int | None, declare_option(OBJECTIVE_SECTION, "K", "The maximum model size; with --count bytes, in terms.")
    ] = None,
    count: options.CountOption = None,
    space: Annotated[
        str | None,
        declare_option(
            SEARCH_SPACE_SECTION, "NAME|FILE", "A preset, such as default, quick, all or words, or a TOML file."
        ),
    ] = None,
    keep: Annotated[
        Path | None, declare_option(SEARCH_SPACE_SECTION, "FILE", "Terms that every model must include, one per line.")
    ] = None,
    ban: Annotated[
        Path | None,
        declare_option(
            SEARCH_SPACE_SECTION, "FILE", "Words, word* or /patterns/ to remove from every text, one per line."
        ),
    ] = None,
    unlabeled: options.UnlabeledOption = None,
    teacher: options.TeacherOption = None,
    off_topic: options.OffTopicOption = None,
    test: options.TestOption = None,
    test_size: Annotated[
        float | None,
        declare_option(
            VALIDATION_SECTION,
            "FRACTION",
            "Without --test, the fraction of rows in the test set: 0.2 by default, and 0 for none. "
            "The test set is scored once, after the search.",
        ),
    ] = None,
    folds: Annotated[
        int | None,
        declare_option(
            VALIDATION_SECTION, "N", "Cross-validation folds; 1 holds out 20%. By default 5, 3 or 1, by corpus size."
        ),
    ] = None,
    seed: options.SeedOption = None,
    jobs: options.JobsOption = None,
    scheduler: Annotated[
        str | None, declare_option(EXECUTION_SECTION, "ADDRESS", "Run the trials on this Dask cluster.")
    ] = None,
    resume: Annotated[
        bool, declare_flag(EXECUTION_SECTION, "--resume", "Continue the run in --out, or the latest.")
    ] = False,
    out: Annotated[
        Path | None, declare_option(OUTPUT_SECTION, "DIR", "The run directory. By default, a new one in mlruns/autofs.")
    ] = None,
    as_json: options.JsonOption = False,
    tracking_uri: options.TrackingUriOption = None,
    experiment: options.ExperimentOption = None,
    run_name: options.RunNameOption = None,
    log: Annotated[str, declare_option(MLFLOW_SECTION, "WHAT", "What to log: trials, front or none.")] = "trials",
    *,
    read_options: "ReadOptions",
) -> None:
    """Search for the Pareto front of score against number of terms."""
    from autofs.corpus.reading import read_train_test
    from autofs.search.executors.local import LocalExecutor
    from autofs.tracking import TrackingConfig
    from autofs.workflows.optimize.config import build_search_config, describe_source

    config = build_search_config(
        test,
        test_size=test_size,
        time=time,
        trials=trials,
        generations=generations,
        max_features=max_features,
        metric=metric,
        min_precision=min_precision,
        count=count,
        space=space,
        folds=folds,
        keep=keep,
        ban=ban,
        unlabeled=unlabeled,
        teacher=teacher,
        off_topic=off_topic,
        seed=seed,
        jobs=jobs,
        out=out,
        resume=resume,
        scheduler=scheduler,
        source=describe_source(corpus, test, read_options),
    )
    tracking_config = TrackingConfig(tracking_uri, experiment, run_name, log)
    with closing(LocalExecutor(config.jobs)) as executor:
        # The first worker starts while this process does its slow imports and reads the corpus.
        executor.start_first_worker()
        from autofs.cli.views.progress import ProgressView
        from autofs.workflows.optimize.runner import IncompleteRunError, run_search

        train_corpus, test_corpus = read_train_test(corpus, test, read_options)
        try:
            with ProgressView() as view:
                run = run_search(train_corpus, test_corpus, config, tracking_config, view, START_TIME, executor)
        except IncompleteRunError as error:
            with suppress(InputError):  # The run directory's error takes precedence over stdout's.
                _print_result(error.run, as_json)
            raise
    _print_result(run, as_json)


def _print_result(run: "RunDirectory", as_json: bool) -> None:
    from autofs.cli.terminal import discard_output
    from autofs.cli.views.front import print_front
    from autofs.utils.formatting import format_command

    try:
        print_front(run, as_json)
    except OSError as error:
        discard_output(sys.stdout)
        raise InputError(
            f"Cannot write the front to stdout: {error.strerror}. The run is saved; "
            f"print its front with: {format_command('front', run.path)}"
        ) from None
