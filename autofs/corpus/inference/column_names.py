"""Infers a column's role from its name. A higher rank is stronger evidence, and 0 is none."""

import re
from functools import lru_cache

from autofs.corpus import limits
from autofs.corpus.corpus import make_equality_key

EXACT_RANK = 4  # "text", "label"
STRONG_RANK = 3  # "review", "category"
COMPOUND_RANK = 2  # "review_text", "gold_label"
WEAK_RANK = 1  # "airline_sentiment", "rating"
_MAX_NAME_LENGTH = 60
_MAX_NAME_WORDS = 4


def _parse_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TEXT = _parse_word_set(
    """texts body content contents message messages msg sms review reviews comment comments tweet tweets
    sentence sentences phrase document doc article post description desc abstract question query utterance
    utterances instruction prompt input narrative complaint feedback statement story news email mail
    transcript plot synopsis lyrics resume patterns examples texto texte testo tekst inhalt nachricht mensaje
    текст 文本 内容 评论 本文 テキスト 텍스트 내용"""
)
_TITLE = _parse_word_set("title subject headline headlines heading titel titre titulo título betreff 标题 제목")
_EXACT_LABEL = _parse_word_set("label labels class classes target targets y 标签 ラベル 라벨 метка")
_LABEL = _parse_word_set(
    """category categories cat tag tags intent intents sentiment polarity topic topics emotion emotions genre
    genres gold spam klasse kategorie classe catégorie categoria categoría clase etiqueta класс категория
    类别 分类 カテゴリ 분류"""
)
_WEAK_LABEL = _parse_word_set("rating ratings stars star score overall liked")
_METADATA = _parse_word_set(
    """id ids uid uuid guid idx index key no nr num number count len length date time timestamp created
    updated year url link path file filename name username user author location confidence split fold
    set subset partition lang language unnamed"""
)
_IDENTIFIER = _parse_word_set("id uid idx index key no nr row unnamed")


@lru_cache(2 * limits.MAX_COLUMNS)
def _split_name(name: str) -> list[str]:
    """Return the words of `reviewText`, `review_text` or the nested `row.review text`; [] for a sentence."""
    if len(name) > _MAX_NAME_LENGTH:
        return []
    last_part = re.split(r"\.(?=\w)", name)[-1]
    words = re.findall(r"[^\W\d_]+", make_equality_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", last_part)))
    return words if len(words) <= _MAX_NAME_WORDS else []


def is_metadata(name: str) -> bool:
    """Return whether `name` denotes metadata, such as an id, a date or an author."""
    words = _split_name(name)
    return bool(words) and (words[-1] in _METADATA or words[0] in ("num", "n", "user", "created", "updated"))


def is_identifier(name: str) -> bool:
    return not _IDENTIFIER.isdisjoint(_split_name(name)[-1:])


def is_title(name: str) -> bool:
    return not _TITLE.isdisjoint(_split_name(name)[-1:])


def rank_text_name(name: str) -> int:
    words = _split_name(name)
    if words == ["text"]:
        return EXACT_RANK
    if is_metadata(name) or is_title(name) or not (_EXACT_LABEL | _LABEL).isdisjoint(words):
        return 0
    if len(words) == 1 and words[0] in _TEXT:
        return STRONG_RANK
    return COMPOUND_RANK if "text" in words or not _TEXT.isdisjoint(words) else 0


def rank_label_name(name: str) -> int:
    words = _split_name(name)
    if len(words) == 1 and words[0] in _EXACT_LABEL:
        return EXACT_RANK
    if len(words) == 1 and words[0] in _LABEL:
        return STRONG_RANK
    if not {"confidence", "count", "user", "author"}.isdisjoint(words):
        return 0
    if "label" in words or "labels" in words:
        return COMPOUND_RANK
    if not (_EXACT_LABEL | _LABEL).isdisjoint(words) or not _WEAK_LABEL.isdisjoint(words[-1:]):
        return WEAK_RANK
    return 0


@lru_cache(2 * limits.MAX_COLUMNS)
def is_common_name(name: str) -> bool:
    """Return whether `name` is a common column name, so that its row is likely a header."""
    return (
        rank_text_name(name) >= STRONG_RANK
        or rank_label_name(name) >= STRONG_RANK
        or (" " not in name.strip() and rank_text_name(name) + rank_label_name(name) >= COMPOUND_RANK)
        or make_equality_key(name) in _TITLE
        or make_equality_key(name) in _WEAK_LABEL
        or make_equality_key(name) == "id"
    )
