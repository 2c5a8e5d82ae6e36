import numpy as np
import pytest

from autofs.runtime.counter import TextRules
from autofs.runtime.text.terms import normalize_term
from autofs.runtime.text.tokenizer import build_word_pattern


def tokenize_text(text, **rules):
    return normalize_term(text, TextRules(**rules).build_tokenizer()).split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Free  ENTRY, now!", ["free", "entry", ",", "now", "!"]),
        ("हिन्दी भाषा में", ["हिन्दी", "भाषा", "में"]),
        ("我爱iPhone手机", ["我", "爱", "iphone", "手", "机"]),
        ("재밌는 영화", ["재밌는", "영화"]),
        ("good👍🏽 ❤️ 🇩🇪", ["good", "👍", "🏽", "❤", "🇩🇪"]),
        ("Ｓtraße cafe\u0301 don’t", ["strasse", "café", "don", "'", "t"]),
        ("one\r\ntwo\rthree\n", ["one", "<NEWLINE>", "two", "<NEWLINE>", "three"]),
        ("see https://www.example.com/a", ["see", "<URL>", "example", ".", "com", "/", "a"]),
        ("<URL> <NEWLINE>", ["<", "url", ">", "<", "newline", ">"]),
        ("a\x1b[31m\x00b", ["a", "[", "31m", "b"]),
        ("1999 and 150p", ["1999", "and", "150p"]),
    ],
)
def test_tokenizer_splits_any_script(text, expected):
    assert tokenize_text(text) == expected


@pytest.mark.parametrize(
    "phone_number",
    ["555-0142", "(202) 555-0142", "+44 20 7946 0958", "07.94.60.95.87", "call07946095812now", "87121", "٥٥٥٠١٤٢٣"],
)
def test_tokenizer_masks_phone_numbers(phone_number):
    assert not any(character.isdigit() for character in "".join(tokenize_text(f"ring {phone_number} today")))


@pytest.mark.parametrize("text", ["to zq.x+tag@mail.example.com.", "<ZQ_12345678@example.com>", "联系zq@example.com吧"])
def test_tokenizer_replaces_email_address(text):
    tokens = tokenize_text(text)
    assert "<EMAIL>" in tokens
    assert not any("zq" in token or "example" in token for token in tokens)


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        ("Refund", "REFUND, refunds, a refund_now", ", refunds , a _ now"),
        ("refund*", "Refunds and refund", "and"),
        ("credit card", "my credit\ncard, my credit", "my , my credit"),
        ("手机", "买手机了", "买 了"),
        ("भाष", "भाषा भाष", "भाषा"),
    ],
)
def test_tokenizer_removes_banned_whole_words(entry, text, expected):
    assert " ".join(tokenize_text(text, banned=[build_word_pattern(entry)])) == expected


def test_ascii_fast_path_matches_general_path():
    tokenizer = TextRules().build_tokenizer()
    for code in {*range(128)} - {ord(" ")}:
        chunk = f"a{chr(code)}1{chr(code)}"
        assert [*tokenizer.tokenize_chunk(chunk), "中"] == tokenizer.tokenize_chunk(f"{chunk}中")


def test_number_masking_is_independent_of_text_length():
    rng = np.random.default_rng(0)
    tokenizer = TextRules().build_tokenizer()
    for _ in range(500):
        text = "a" + "".join(rng.choice(list("0123456789 -.(/\x1cx"), 25)) + "a"
        assert tokenizer.preprocess(text + "b" * 400) == tokenizer.preprocess(text) + "b" * 400


@pytest.mark.parametrize("spellings", ["İYİ iyi İyi I\u0307YI\u0307 i\u0307yi\u0307", "KIRIK kırık Kırık"])
@pytest.mark.parametrize("case_folding", ["merge-i", "turkish"])
def test_tokenizer_merges_turkish_case_variants(spellings, case_folding):
    assert len(set(tokenize_text(spellings, case_folding=case_folding))) == 1
    assert len(set(tokenize_text(spellings))) == 1


def test_turkish_case_folding_keeps_dotless_i():
    assert tokenize_text("SIRA sıra İYİ", case_folding="turkish") == ["sıra", "sıra", "iyi"]
    assert tokenize_text("KIRIK kırık ürün", case_folding="turkish", banned=[build_word_pattern("kırık")]) == ["ürün"]
