import json

from autofs.corpus import read_corpus


def test_corpus_keeps_texts_with_empty_label(read, rows):
    corpus = read([("text", "label"), *rows, ("is anybody there", "")])
    assert corpus.unlabeled_texts == ["is anybody there"]
    assert corpus.digest == read([("text", "label"), *rows]).digest


def test_corpus_keeps_texts_of_unsup_directory(save_file, tmp_path):
    names = ["ham/0", "spam/1", *(f"unsup/{index}" for index in range(2, 9))]
    for name in names:
        save_file(f"text of {name}", f"mail/{name}.txt")
    corpus = read_corpus(tmp_path / "mail")
    assert corpus.classes == ("ham", "spam")
    assert corpus.unlabeled_texts == [f"text of {name}" for name in names[2:]]


def test_corpus_keeps_unannotated_tasks_but_not_cancelled_ones(read, rows):
    tasks = [
        {"data": {"text": text}, "annotations": [{"result": [{"value": {"choices": [label]}}]}]} for text, label in rows
    ]
    tasks.append({"data": {"text": "is anybody there"}, "annotations": []})
    tasks.append({"data": {"text": "asdf asdf"}, "annotations": [{"result": [], "was_cancelled": True}]})
    assert read(json.dumps(tasks), "tasks.json").unlabeled_texts == ["is anybody there"]
