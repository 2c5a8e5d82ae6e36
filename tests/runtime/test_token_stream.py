from itertools import chain

import numpy as np
import pytest

from autofs.runtime.counter import TextRules
from autofs.runtime.text.token_stream import TokenStream
from autofs.runtime.text.tokenizer import END, START, _split_tokens

FRAGMENTS = [
    *"aSENé中あ한?.-@:/ \n\r\t\0\x1c\xa0\u3000\u2028\u0301\u200d\ud800😀❤\ufe0f🇩🇪٥",
    *["www.", "http://", "a@b.org", "12", "555-", "the", "abcdefgh", "abcdefg", "abcdefghijklmno", "x" * 300],
]


@pytest.mark.parametrize("rules", [{}, {"stop_words": ["the", "?"], "strip": ["numbers", "emails"]}])
def test_token_stream_matches_tokenizer(rules, monkeypatch):
    monkeypatch.setattr("autofs.runtime.text.token_stream._MAX_SPLIT_CHARACTERS", 5000)
    rng = np.random.default_rng(0)
    tokenizer = TextRules(**rules).build_tokenizer()
    texts = ["".join(FRAGMENTS[index] for index in rng.integers(len(FRAGMENTS), size=n % 14)) for n in range(5000)]
    stream = TokenStream.from_texts(texts, tokenizer)
    assert len(set(stream.vocabulary)) == len(stream.vocabulary) == len(set(stream.ids.tolist()))
    for text, start, stop in zip(texts, stream.starts[:-1], stream.starts[1:], strict=True):
        chunks = list(filter(None, map(tokenizer.tokenize_chunk, tokenizer.split_chunks(text))))
        assert [stream.vocabulary[index] for index in stream.ids[start:stop]] == [
            START,
            *chain.from_iterable(chunks),
            END,
        ]
        after_space = [n > 0 and not offset for n, chunk in enumerate(chunks) for offset in range(len(chunk))]
        assert stream.after_space[start:stop].tolist() == [False, *after_space, False]


def test_token_stream_accepts_no_texts():
    stream = TokenStream.from_texts([], TextRules().build_tokenizer())
    assert (len(stream.ids), stream.starts.tolist(), stream.compute_lengths().shape) == (0, [0], (0, 2))


def test_alphanumeric_fast_path_matches_general_path():
    tokenizer = TextRules().build_tokenizer()
    for letter in filter(str.isalnum, map(chr, range(0x20100))):
        assert tokenizer.tokenize_chunk(letter * 2) == _split_tokens(letter * 2)
