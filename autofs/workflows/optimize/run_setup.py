"""Creates a run directory, or reopens one for `--resume`."""

import hashlib
import json
import platform
import uuid
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from autofs.corpus import Corpus, describe_corpus
from autofs.errors import InputError
from autofs.features import NO_KIND, parse_kinds
from autofs.records.run import CorpusSummary, ExtraSources, RunMetadata
from autofs.runtime.metadata import TextSettings
from autofs.search.space.definition import SearchSpace
from autofs.search.space.loading import identify_space_source, load_space
from autofs.storage import locations
from autofs.storage.row_split import RowSplit
from autofs.storage.run_directory import LOCK_FILE, RunDirectory
from autofs.utils.files import suggest_remedy
from autofs.workflows.extra_inputs import ExtraInputs, LoadedInputs
from autofs.workflows.optimize.config import FIXED_ON_RESUME, SearchConfig, format_flag
from autofs.workflows.optimize.plan import SearchPlan, StoredPlan
from autofs.workflows.optimize.workload_limits import compute_counting_budget

_RECORDED_PACKAGES = ("autofs", "numpy", "scipy", "scikit-learn", "numba", "optuna", "deap", "mlflow", "pystemmer")


class OpenedRun(NamedTuple):
    run: RunDirectory
    config: SearchConfig
    """The effective configuration, which on resume has the run's values for unset options."""
    plan: SearchPlan
    inputs: LoadedInputs


def _load_corpus_inputs(corpus: Corpus, config: SearchConfig, recorded: ExtraSources | None) -> LoadedInputs:
    return ExtraInputs().load(corpus, config.seed, recorded)


def open_run(
    corpus: Corpus,
    test: Corpus | None,
    config: SearchConfig,
    stack: ExitStack,
    load_inputs: Callable[[Corpus, SearchConfig, ExtraSources | None], LoadedInputs] = _load_corpus_inputs,
) -> OpenedRun:
    """Return the run, which stays locked until `stack` closes.

    `load_inputs` takes the corpus, the effective configuration and, on resume, the sources that the run recorded.
    """
    if config.resume:
        run = _reopen_run(corpus, test, config, stack)
        config = _merge_recorded_settings(config, run)
        inputs = load_inputs(corpus, config, run.metadata.extra_sources)
        plan = _restore_plan(inputs, test, config, run)
    else:
        inputs = load_inputs(corpus, config, None)
        plan = SearchPlan.from_corpus(inputs.corpus, test, config, extra=inputs.data)
        directory = locations.create_run_directory(config.out, corpus.name)
        run = RunDirectory.create(directory, _build_metadata(inputs, test, config, plan))
        _acquire_lock(run, stack)
    if not config.is_temporary:
        locations.mark_latest_run(run.path)
    return OpenedRun(run, config, plan, inputs)


def _acquire_lock(run: RunDirectory, stack: ExitStack) -> None:
    try:
        stack.enter_context(FileLock(run.path / LOCK_FILE, timeout=0))
    except Timeout:
        raise InputError(f"Another search is still running in {run.path}. Let it end before resuming.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {run.path}: {error.strerror}. {suggest_remedy(error)}.") from None


def _build_metadata(inputs: LoadedInputs, test: Corpus | None, config: SearchConfig, plan: SearchPlan) -> RunMetadata:
    corpus = inputs.corpus
    text_table = plan.space.text
    # A dictionary is a user's file, and can be large. `space_source` has its digest.
    stored_text_table = {key: value for key, value in text_table.items() if key != "dictionary"}
    corpus_summary = CorpusSummary.from_dict(describe_corpus(corpus, test, near=False))
    return RunMetadata(
        id=uuid.uuid4().hex,
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES},
        corpus=replace(corpus_summary, skipped_counts=dict(plan.train.skipped)),
        corpus_digest=corpus.digest,
        test_digest=test.digest if test else None,
        space_digest=_compute_space_digest(plan),
        classes=list(plan.metric.classes),
        multilabel=plan.metric.multilabel,
        metric_name=plan.metric.name,
        train_row_count=len(plan.train),
        test_row_count=len(plan.test or ()),
        fold_count=len(plan.folds),
        settings=replace(config.to_settings(), extra_inputs=inputs.sources.options),
        text_settings=TextSettings(
            only_language=text_table.get("only_language"), has_dictionary="dictionary" in text_table
        ),
        source=config.source,
        extra_sources=inputs.sources,
        metric_option=plan.metric_option,
        encoded_space=replace(plan.space, text=stored_text_table).to_dict(),
        space_source=identify_space_source(config.space),
        encoded_split=plan.split.to_dict(),
    )


def _compute_space_digest(plan: SearchPlan) -> str:
    """Return a SHA-256 digest of the space and the folds. In MLflow, runs with equal digests are comparable."""
    digest = hashlib.sha256(json.dumps(plan.space.to_dict() | {"name": ""}, sort_keys=True).encode())
    for _, validation_indices in plan.folds:
        digest.update(validation_indices.astype("<i8").tobytes())
    return digest.hexdigest()


def _reopen_run(corpus: Corpus, test: Corpus | None, config: SearchConfig, stack: ExitStack) -> RunDirectory:
    run = RunDirectory.open(config.out or locations.find_latest_run())
    if run.metadata.encoded_split is None:
        raise _build_version_error(run, "it stores neither its search space nor its split")
    _acquire_lock(run, stack)
    run.refresh()
    test_digest = test.digest if test else None
    if corpus.digest != run.metadata.corpus_digest or test_digest != run.metadata.test_digest:
        raise InputError(
            f"The corpus or the test file is not the one that {run.path} was started on. "
            "Give the same files and column options, or leave out --resume to start a new run."
        )
    return run


def _merge_recorded_settings(config: SearchConfig, run: RunDirectory) -> SearchConfig:
    """Return `config` with the run's values for unset options. Raise InputError if an explicit one differs."""
    recorded = run.metadata.settings
    requested = config.to_settings()
    inherited_values = {}
    for name in FIXED_ON_RESUME:
        recorded_value = getattr(recorded, name)
        if name not in config.explicit_options:
            inherited_values[name] = recorded_value
        # A space is compared by content, in `_read_stored_plan`, so that its file may move.
        elif name != "space" and getattr(requested, name) != recorded_value:
            raise InputError(
                f"{run.path} was started with {format_flag(name)} {recorded_value}, and cannot continue with "
                "another. Leave the option out, or start a new run."
            )
    if config.time is None and config.trials is None:
        inherited_values |= {"time": recorded.time, "trials": recorded.trials}
    return replace(config, **inherited_values)


def _restore_plan(inputs: LoadedInputs, test: Corpus | None, config: SearchConfig, run: RunDirectory) -> SearchPlan:
    """Rebuild the plan under the run's original budget and term kinds, so that old and new trials are comparable."""
    original_config = replace(config, time=run.metadata.settings.time, trials=run.metadata.settings.trials)
    stored = _read_stored_plan(run, config)
    plan = SearchPlan.from_corpus(inputs.corpus, test, original_config, stored, extra=inputs.data)
    if config.cv is not None and not _are_folds_equal(plan.split, stored.split):
        raise InputError(f"cv gives other folds than {run.path} was started with. Leave cv out to use the run's.")
    if run.term_kind_names:
        vocabulary = replace(plan.vocabulary, kinds=parse_kinds("+".join(run.term_kind_names)), optional_kinds=NO_KIND)
    else:
        vocabulary = replace(plan.vocabulary, seconds=compute_counting_budget(config.seconds))
    return replace(plan, vocabulary=vocabulary)


def _read_stored_plan(run: RunDirectory, config: SearchConfig) -> StoredPlan:
    metadata = run.metadata
    try:
        space = SearchSpace.from_dict(metadata.encoded_space or {})
        split = RowSplit.from_dict(metadata.encoded_split or {})
        uses_space_file = bool((metadata.space_source or {})["digest"])
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(
            f"The run {run.path} is damaged: its space or split is malformed ({error!r}). Restore it from a copy."
        ) from None
    if uses_space_file or "space" in config.explicit_options:
        # Loading also runs the files' `imports`, which register the user's methods.
        loaded_text_table = load_space(config.space).text
        if identify_space_source(config.space) != metadata.space_source:
            raise InputError(
                f"The search space {config.space} is not the one that {run.path} was started with. "
                "Restore it and its word lists, or start a new run."
            )
        if "dictionary" in loaded_text_table:
            space = replace(space, text={**space.text, "dictionary": loaded_text_table["dictionary"]})
    try:
        space.validate()
    except InputError as error:
        if metadata.versions["autofs"] == version("autofs"):
            raise
        raise _build_version_error(run, str(error).rstrip(".")) from None
    return StoredPlan(space=space, split=split, metric_option=metadata.metric_option, classes=metadata.classes)


def _are_folds_equal(first: RowSplit, second: RowSplit) -> bool:
    if len(first.folds) != len(second.folds):
        return False
    return all(map(np.array_equal, chain(*first.folds), chain(*second.folds)))


def _build_version_error(run: RunDirectory, reason: str) -> InputError:
    return InputError(
        f"{run.path} was written by autofs {run.metadata.versions['autofs']}, and the installed version cannot "
        f"continue it: {reason}. `autofs front` and `autofs export` still read it. To search further, leave out "
        "--resume and start a new run, or resume with the version that wrote it."
    )
