"""Small model-written corpora, and ways to save them."""

import csv
import io
import re
import shlex

import pytest

from autofs.corpus import ReadOptions, read_corpus
from autofs.errors import InputError

TOPICS = {
    "billing": [
        "my invoice, the second one, is wrong",
        'you charged a "service fee" twice',
        "où est ma facture",
    ],
    "delivery": ["the parcel never came; where is it?", "it's late again", "the courier left it outside"],
    "account": ["I can't log in", "please reset my password, thanks", "close my account today"],
}
MONTHS = ["January", "February", "March", "April"]


@pytest.fixture
def rows():
    """36 rows of text and label."""
    return [(f"In {month}: {text}", label) for month in MONTHS for label in TOPICS for text in TOPICS[label]]


@pytest.fixture
def to_csv():
    def format_csv(rows, **dialect):
        file = io.StringIO()
        csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
        return file.getvalue()

    return format_csv


@pytest.fixture
def save_file(tmp_path):
    def write_file(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def read(save_file, to_csv):
    """Save text, bytes or rows, and read them back with options."""

    def read_content(content, name="data.csv", like=None, **options):
        path = save_file(to_csv(content) if isinstance(content, list) else content, name)
        return read_corpus(path, ReadOptions(**options), like=like)

    return read_content


@pytest.fixture
def get_pairs():
    return lambda corpus: [(text, *labels) for text, labels in zip(corpus.texts, corpus.labels, strict=True)]


@pytest.fixture
def retry_with_advice():
    """Assert that reading a path fails, then read it with the one option that the error's last sentence gives."""

    def retry_read(path, reader=read_corpus):
        with pytest.raises(InputError) as error:
            reader(path, ReadOptions())
        option, value = shlex.split(re.search(r"Choose with (--.*)\.$", str(error.value))[1])
        return reader(path, ReadOptions(**{option.removeprefix("--"): value}))

    return retry_read
