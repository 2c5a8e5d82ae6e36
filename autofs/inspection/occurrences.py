"""The character spans at which a model's terms occur in a text."""

import re
from typing import NamedTuple

from autofs.runtime.text.matcher import TermMatcher
from autofs.runtime.text.terms import WORD_BOUNDARY, parse_character_ngram
from autofs.runtime.text.tokenizer import EMAIL, END, NEWLINE, SPACE, START, URL, build_word_pattern, normalize_text

_PATTERN_BY_PLACEHOLDER = {
    EMAIL: r"[\w.%+-]+@[\w-]+(\.[\w-]+)+",
    URL: r"https?://(www\.)?|www\.",
    NEWLINE: r"\r\n|[\r\n]",
}


class Span(NamedTuple):
    start: int
    stop: int


class Occurrence(NamedTuple):
    """The span of the words that contain a term, and that of the term itself. A space or an anchor has neither."""

    word_span: Span | None
    term_span: Span | None


def find_occurrences(matcher: TermMatcher, terms: list[str], text: str) -> dict[int, list[Occurrence]]:
    """Return the occurrences in `text` of the `terms` of `matcher`, by column."""
    tokens = matcher.tokenize(text)
    token_spans = _find_token_spans(tokens, text)
    matches, _, _ = matcher.find_matches(text)
    occurrences: dict[int, list[Occurrence]] = {}
    for position, columns in matches:
        # A character n-gram can occur several times in one token.
        search_offsets: dict[int, int] = {}
        for column in columns:
            term = terms[column]
            token_count = 0 if term == SPACE else term.count(" ") + 1
            spans = list(filter(None, token_spans[position : position + token_count]))
            word_span = term_span = Span(spans[0].start, spans[-1].stop) if spans else None
            ngram = parse_character_ngram(term)
            # If normalization changed the word's length, the n-gram gets the span of the whole word.
            if word_span and ngram and word_span.stop - word_span.start == len(tokens[position]):
                padded_token = WORD_BOUNDARY + tokens[position] + WORD_BOUNDARY
                offset = padded_token.index(ngram, search_offsets.get(column, 0))
                search_offsets[column] = offset + 1
                start = word_span.start + offset - len(WORD_BOUNDARY)
                term_span = Span(max(start, word_span.start), min(start + len(ngram), word_span.stop))
            occurrences.setdefault(column, []).append(Occurrence(word_span, term_span))
    return occurrences


def _find_token_spans(tokens: list[str], text: str) -> list[Span | None]:
    """Search for each token in the normalized text, with digits masked, and map the offsets back to `text`."""
    normalized_characters = [re.sub(r"\d", "0", normalize_text(character)) for character in text]
    normalized_text = "".join(normalized_characters)
    source_offsets = [offset for offset, characters in enumerate(normalized_characters) for _ in characters]
    spans: list[Span | None] = []
    search_offset = 0
    for token in tokens:
        pattern = _PATTERN_BY_PLACEHOLDER.get(token) or build_word_pattern(re.sub(r"[\dD]", "0", token))
        match = None if token in (START, END) else re.compile(pattern).search(normalized_text, search_offset)
        if match:
            spans.append(Span(source_offsets[match.start()], source_offsets[match.end() - 1] + 1))
            search_offset = match.end()
        else:
            spans.append(None)
    return spans
