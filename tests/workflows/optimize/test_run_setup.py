"""Starting, resuming and removing a run, without a search."""

from contextlib import ExitStack

import pytest

from autofs.corpus import ReadOptions, from_memory, read_corpus, stream_rows
from autofs.errors import InputError
from autofs.tracking import TrackingConfig
from autofs.workflows.optimize import runner
from autofs.workflows.optimize.config import build_search_config
from autofs.workflows.optimize.plan import SearchPlan
from autofs.workflows.optimize.run_setup import open_run


@pytest.fixture
def corpus():
    return from_memory([f"{word} number {n}" for n in range(20) for word in ("yes", "no")], ["a", "b"] * 20)


def open_and_get_config(corpus, **options):
    with ExitStack() as stack:
        return open_run(corpus, None, build_search_config(is_temporary=True, **options), stack)[1]


def test_resume_rejects_explicit_default_that_differs(corpus, tmp_path):
    open_and_get_config(corpus, out=tmp_path, seed=3, test_size=0.3, count="dimensions")
    assert open_and_get_config(corpus, out=tmp_path, resume=True, seed=None).seed == 3
    for options in ({"seed": 0}, {"test_size": 0.2}, {"count": "terms"}):
        with pytest.raises(InputError, match="cannot continue"):
            open_and_get_config(corpus, out=tmp_path, resume=True, **options)


def test_failed_search_removes_only_its_own_files(corpus, tmp_path, monkeypatch):
    def raise_input_error(*_):
        raise InputError("no time")

    def run_failing_search(out, **options):
        config = build_search_config(out=out, is_temporary=True, **options)
        with pytest.raises(InputError, match="no time"):
            runner.run_search(corpus, None, config, TrackingConfig(log="none"), runner.Callback(), 0)

    monkeypatch.setattr(runner.SearchRunner, "search", raise_input_error)
    run_failing_search(tmp_path / "new")
    run_failing_search(tmp_path)
    assert list(tmp_path.iterdir()) == []
    open_and_get_config(corpus, out=tmp_path)
    run_failing_search(tmp_path, resume=True)
    assert (tmp_path / "journal.jsonl").is_file()


@pytest.mark.parametrize("entry", ["<NUMBER>", "<URL>", "<DDD>", "<START> how", "refund~"])
def test_plan_rejects_term_name_in_ban(corpus, entry):
    with pytest.raises(InputError, match="/pattern/"):
        SearchPlan.from_corpus(corpus, None, build_search_config(ban=["<br>", entry]))


def test_plan_requires_markup_for_html_space(tmp_path):
    for number in range(20):
        directory = tmp_path / "pages" / "ab"[number % 2]
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{number}.html").write_text(f"<title>heading{number}</title><p>body {number}</p>")
    (tmp_path / "space.toml").write_text('[text]\nhtml = "title"')
    config = build_search_config(space=tmp_path / "space.toml")
    with pytest.raises(InputError, match="--text html"):
        SearchPlan.from_corpus(read_corpus(tmp_path / "pages"), None, config)
    pages = read_corpus(tmp_path / "pages", ReadOptions(text=("html",)))
    tokenizer = SearchPlan.from_corpus(pages, None, config).vocabulary.rules.build_tokenizer()
    assert tokenizer.split_chunks(pages.texts[0]) == ["heading0"]
    assert [text for _, text in stream_rows(tmp_path / "pages", prefer_text=pages.text_columns)[1]] == pages.texts


def test_plan_treats_texts_differing_in_banned_words_as_duplicates():
    words = [f"{first}{second}" for first in "bcdfgh" for second in ("ax", "ey", "iz", "ow", "uq")]
    texts = [f"{word} {suffix}" for word in words for suffix in ("alpha", "omicron", "upsilon")]
    corpus = from_memory(texts, ["ab"[index // 3 % 2] for index in range(len(texts))])
    plan = SearchPlan.from_corpus(corpus, None, build_search_config(ban=["alpha", "omicron", "upsilon"]))
    assert {text.split()[0] for text in plan.train.texts}.isdisjoint(text.split()[0] for text in plan.test.texts)
