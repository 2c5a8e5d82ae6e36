"""Loads the values of `--unlabeled`, `--teacher` and `--off-topic`, for a search or for retraining."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from autofs.corpus import Corpus
from autofs.corpus.unlabeled import UnlabeledSample, read_unlabeled
from autofs.errors import InputError
from autofs.features.embeddings.cache import embed_batches
from autofs.features.embeddings.encoder import Encoder
from autofs.features.embeddings.loading import download_encoder, find_local_encoder, is_hub_name
from autofs.features.extra_data import ExtraTrainingData
from autofs.records.run import ExtraSources
from autofs.runtime.counter import TextRules
from autofs.utils.clock import Clock, Deadline, read_clock
from autofs.utils.formatting import format_count
from autofs.workflows.optimize.config import format_flag, is_path, resolve_path

_OPTION_NAMES = ("unlabeled", "teacher", "off_topic")
_UNLABELED_REASONS = ("no label", "not annotated")


@dataclass(frozen=True)
class EmbeddingProgress:
    embedded_count: int
    total_count: int
    computed_count: int
    """The number of embedded texts that were not in the cache."""


@dataclass(frozen=True, eq=False)
class LoadedInputs:
    corpus: Corpus
    """The corpus, in which the rows that became unlabeled texts no longer count as skipped."""
    data: ExtraTrainingData
    sources: ExtraSources
    total_count: int
    """The number of unlabeled texts, of which `data` has a sample."""
    notes: list[str]
    download_seconds: float


@dataclass(frozen=True, eq=False, kw_only=True)
class ExtraInputs:
    """A user's options, and the functions that report on loading them. Texts are a path, a sequence or a DataFrame."""

    unlabeled: Any = None
    teacher: str | os.PathLike[str] | None = None
    off_topic: Any = None
    encoding: str | None = None
    on_message: Callable[[str], None] = lambda text: None
    on_warning: Callable[[str], None] = lambda text: None
    on_progress: Callable[[EmbeddingProgress], None] = lambda progress: None

    def load(
        self,
        corpus: Corpus,
        seed: int,
        recorded: ExtraSources | None = None,
        *,
        reading_seconds: float = inf,
        clock: Clock = read_clock,
    ) -> LoadedInputs:
        """Read the texts, including the rows of `corpus` that lack a label, and find or download the teacher.

        With a run's `recorded` sources, unset options take the run's values, and all must match its digests.
        Otherwise, reading the unlabeled texts stops after `reading_seconds` on `clock`.
        """
        inputs = self._inherit_sources(recorded) if recorded else self
        encoder = None
        download_seconds = 0.0
        if inputs.teacher is not None:
            model = _get_model_name(inputs.teacher)
            encoder = find_local_encoder(model)
            if encoder is None:
                if self.teacher is None:  # A run directory may come from anyone.
                    raise InputError(f"The run's teacher, {model}, is not on this machine. Name it with --teacher.")
                start_time = clock()
                encoder = download_encoder(model, self.on_message)
                download_seconds = clock() - start_time

        reading_deadline = Deadline(inf if recorded else reading_seconds, clock(), clock)
        sample = read_unlabeled(
            inputs.unlabeled,
            corpus,
            seed,
            corpus_texts=corpus.unlabeled_texts if not recorded or recorded.unlabeled_digest else (),
            encoding=self.encoding,
            row_limit=recorded.unlabeled_row_limit if recorded else None,
            should_stop=lambda: reading_deadline.is_expired,
        )
        off_topic = read_unlabeled(inputs.off_topic, corpus, seed, with_targets=False, encoding=self.encoding)

        sources = inputs._describe_sources(sample, off_topic, encoder)
        if recorded:
            _check_sources(sources, recorded)
        data = ExtraTrainingData(
            unlabeled_texts=sample.texts,
            soft_targets=sample.soft_targets,
            classes=corpus.classes,
            encoder=encoder,
            off_topic_texts=off_topic.texts,
        )
        notes = [*sample.notes, *off_topic.notes]
        if corpus.unlabeled_texts and sample.texts:
            row_count = format_count(len(corpus.unlabeled_texts), "row")
            notes.insert(0, f"Using {row_count} of {corpus.name} without a label as unlabeled texts.")
            corpus = replace(corpus, skipped=count_unused_rows(corpus), unlabeled_texts=())
        if sample.row_limit:
            notes.append(f"To meet --time, only the first {sample.row_limit:,} rows of --unlabeled were read.")
        return LoadedInputs(corpus, data, sources, sample.total_count, notes, download_seconds)

    def _inherit_sources(self, recorded: ExtraSources) -> "ExtraInputs":
        values = {
            "unlabeled": recorded.unlabeled_path,
            "teacher": recorded.teacher,
            "off_topic": recorded.off_topic_path,
        }
        unset_values: dict[str, Any] = {name: value for name, value in values.items() if getattr(self, name) is None}
        for name, value in unset_values.items():
            is_available = value and (Path(value).exists() or (name == "teacher" and is_hub_name(value)))
            if name in recorded.options and not is_available:
                location = f"is no longer at {value}" if value else "was not read from a file"
                raise InputError(f"The run's {format_flag(name)} {location}. Give that option again.")
        return replace(self, **unset_values)

    def _describe_sources(
        self, sample: UnlabeledSample, off_topic: UnlabeledSample, encoder: Encoder | None
    ) -> ExtraSources:
        teacher = None if self.teacher is None else _get_model_name(self.teacher)
        teacher_name = teacher
        if encoder and teacher and not is_hub_name(teacher):
            teacher = str(encoder.directory)
            teacher_name = encoder.directory.resolve().name
        return ExtraSources(
            options=tuple(name for name in _OPTION_NAMES if getattr(self, name) is not None),
            unlabeled_path=resolve_path(self.unlabeled),
            unlabeled_digest=sample.digest,
            unlabeled_row_limit=sample.row_limit,
            teacher=teacher,
            teacher_name=teacher_name,
            teacher_digest=encoder.digest if encoder else None,
            off_topic_path=resolve_path(self.off_topic),
            off_topic_digest=off_topic.digest,
        )


def count_unused_rows(corpus: Corpus) -> dict[str, int]:
    """Return `corpus.skipped` without the rows that training uses as unlabeled texts."""
    used_reasons = _UNLABELED_REASONS if corpus.unlabeled_texts else ()
    return {reason: row_count for reason, row_count in corpus.skipped.items() if reason not in used_reasons}


def _get_model_name(teacher: Any) -> str:
    if not is_path(teacher):
        raise InputError(
            f"--teacher is a Hugging Face name or a directory, not {type(teacher).__name__}. "
            "To learn from your own model, put its predictions in --unlabeled."
        )
    return teacher if isinstance(teacher, str) else str(Path(teacher).absolute())


def _check_sources(sources: ExtraSources, recorded: ExtraSources) -> None:
    for name in _OPTION_NAMES:
        recorded_digest = getattr(recorded, f"{name}_digest")
        if getattr(sources, f"{name}_digest") == recorded_digest:
            continue
        if recorded_digest is None:
            raise InputError(f"The run was started without {format_flag(name)}. Leave it out, or start a new run.")
        raise InputError(
            f"The content of {format_flag(name)} is not what the run was started with. "
            "Give the same one, or start a new run."
        )


def describe_selection(data: ExtraTrainingData, total_count: int) -> list[str]:
    """Return notes on which of `total_count` unlabeled texts `select_unlabeled` kept in `data`."""
    notes = []
    candidate_count = len(data.unlabeled_texts) + data.duplicate_count
    if candidate_count < total_count:
        notes.append(
            f"To limit time and memory, a seeded sample of {candidate_count:,} of the {total_count:,} unlabeled "
            "texts is used."
        )
    if data.duplicate_count:
        notes.append(
            f"Left out {format_count(data.duplicate_count, 'unlabeled text')} with a duplicate or near-duplicate "
            "among the training rows or the other unlabeled texts."
        )
    if data.erased_target_count:
        notes.append(
            f"Ignored the soft targets of {format_count(data.erased_target_count, 'unlabeled text')} with a "
            "duplicate or near-duplicate in the test set."
        )
    return notes


def embed_texts(
    data: ExtraTrainingData,
    train_texts: list[str],
    rules: TextRules,
    *,
    thread_count: int,
    on_progress: Callable[[EmbeddingProgress], None],
    should_stop: Callable[[], bool] = lambda: False,
) -> ExtraTrainingData:
    """Return `data` with the embeddings of `train_texts` and of its unlabeled texts, under `rules`.

    Once `train_texts` are embedded and `should_stop` returns True, the remaining unlabeled texts are dropped.
    """
    if data.encoder is None:
        return data
    encoder = replace(data.encoder, rules=rules)
    texts = train_texts + data.unlabeled_texts
    blocks = []
    embedded_count = 0
    computed_count = 0
    with closing(embed_batches(encoder, texts, thread_count)) as batches:
        for batch in batches:
            blocks.append(batch.vectors)
            embedded_count += len(batch.vectors)
            computed_count += batch.computed_count
            on_progress(EmbeddingProgress(embedded_count, len(texts), computed_count))
            if embedded_count >= len(train_texts) and should_stop():
                break
    corpus_embeddings, unlabeled_embeddings = np.split(np.concatenate(blocks), [len(train_texts)])
    return replace(
        data.take_unlabeled(np.arange(len(unlabeled_embeddings))),
        encoder=encoder,
        corpus_embeddings=corpus_embeddings,
        unlabeled_embeddings=unlabeled_embeddings,
    )
