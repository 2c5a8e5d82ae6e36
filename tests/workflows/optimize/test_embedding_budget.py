"""Searches with a teacher on a fake clock, which each embedded text advances."""

# ruff: noqa: F811 (the fixtures are imported)
import re

import pytest

from autofs.errors import InputError
from autofs.features.embeddings.loading import find_local_encoder
from autofs.workflows import extra_inputs

from ...teachers import embedding_cache, static_teacher  # noqa: F401
from .test_runner import InlineExecutor, TickingCallback, run_search  # noqa: F401

UNLABELED_TEXTS = [f"{number**3:x} {number**5:x} question" for number in range(1000, 1300)]


@pytest.fixture
def build_callback(monkeypatch, tmp_path):
    monkeypatch.setattr("autofs.features.embeddings.cache._STATIC_BATCH_SIZE", 10)
    monkeypatch.setattr("autofs.features.embeddings.cache.user_cache_path", lambda *_, **__: tmp_path)

    def build(seconds_per_text):
        def advance_clock(progress):
            if progress.embedding:
                callback.clock.now += 10 * seconds_per_text

        callback = TickingCallback(advance_clock)
        return callback

    return build


def test_slow_teacher_embeds_only_affordable_texts_and_resume_keeps_them(run_search, build_callback, static_teacher):
    options = {"teacher": static_teacher, "unlabeled": UNLABELED_TEXTS, "time": 100}
    callback = build_callback(0.1)
    run = run_search(callback, InlineExecutor(), trials=1, **options)
    assert 440 <= run.metadata.train_row_count + run.unlabeled_count <= 460
    assert any(f"embedded only {run.unlabeled_count} of" in message for message in callback.messages)

    callback = build_callback(0)
    resumed = run_search(callback, InlineExecutor(), trials=2, resume=True, **options)
    assert (resumed.unlabeled_count, len(resumed.trials)) == (run.unlabeled_count, 2)


def test_too_slow_teacher_fails_early_and_names_a_sufficient_time(run_search, build_callback, static_teacher, tmp_path):
    callback = build_callback(1)
    with pytest.raises(InputError, match="--time 100 is too short for --teacher") as error:
        run_search(callback, InlineExecutor(), time=100, teacher=static_teacher)
    assert callback.clock.now <= 20
    assert not (tmp_path / "run").exists()
    seconds = int(re.search(r"about --time (\d+)", str(error.value))[1])
    assert run_search(build_callback(1), InlineExecutor(), time=seconds, trials=1, teacher=static_teacher).front


def test_download_is_shown_and_does_not_count_against_time(run_search, build_callback, static_teacher, monkeypatch):
    callback = build_callback(0)

    def download_slowly(name, on_message):
        callback.clock.now += 500
        return find_local_encoder(str(static_teacher))

    monkeypatch.setattr(extra_inputs, "download_encoder", download_slowly)
    run = run_search(callback, InlineExecutor(), time=30, trials=1, teacher="owner/model")
    assert run.result.seconds < 30
    assert "The download took 500 s, which does not count against --time." in callback.messages

    with pytest.raises(InputError, match=r"owner/model, is not on this machine\. Name it with --teacher"):
        run_search(callback, InlineExecutor(), trials=2, resume=True)
