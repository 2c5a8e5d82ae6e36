import csv
import io
import json

from ..worked_example import LABELS, OVERALL, TEXTS, approximate_scores


def write_corpus(path, texts, labels):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    return path


def test_score_json_matches_worked_example(autofs, tmp_path):
    options = [f"--scorer={name}" for name in OVERALL]
    scores = json.loads(autofs("score", write_corpus(tmp_path / "nine.csv", TEXTS, LABELS), *options, "--json").stdout)
    assert scores == {name: approximate_scores(values) for name, values in OVERALL.items()}
    assert list(scores["df"]) == ["news", "goal", "team", "vote", "chip"]


def test_score_csv_escapes_formulas(autofs, tmp_path):
    corpus = write_corpus(
        tmp_path / "signs.csv", ["a = b", "a + c", "d @ e", "d - e"], ["=1+1", "=1+1", "plain", "plain"]
    )
    options = "--text", "text", "--scorer", "pd", "--terms", "words+signs", "--per-class", "--csv"
    header, *rows = csv.reader(io.StringIO(autofs("score", corpus, *options).stdout))
    assert header == ["class", "term", "documents", "pd"]
    assert ["plain", "=", "1", "-1.0"] in rows
    assert {row[0] for row in rows} == {"'=1+1", "plain"}


def test_score_table_lists_top_terms(autofs, tmp_path):
    lines = autofs("score", write_corpus(tmp_path / "nine.csv", TEXTS, LABELS), "--top", 2).stdout.splitlines()
    assert lines[2].split()[:3] == ["1", "vote", "5.625"]
    assert "The best 2 of 5 terms" in lines[-1]
