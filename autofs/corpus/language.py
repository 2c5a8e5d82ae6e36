"""Filters a corpus by language identification."""

from dataclasses import replace

from autofs.corpus.corpus import Corpus
from autofs.errors import InputError, build_unknown_name_error

_MIN_CONFIDENCE = 0.9
_MAX_PREFIX_LENGTH = 300


def filter_by_language(corpus: Corpus, code: str) -> Corpus:
    """Drop the rows that are confidently not in the ISO 639-1 language `code`, and count them in `skipped`."""
    try:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier
    except ImportError:
        raise InputError("only_language needs the package py3langid: pip install 'py3langid>=0.4'.") from None

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    if code not in identifier.labels:
        raise build_unknown_name_error("language code", code, sorted(identifier.labels))
    predictions = (identifier.classify(text[:_MAX_PREFIX_LENGTH]) for text in corpus.texts)
    filtered = corpus.take(
        [bool(language == code or confidence < _MIN_CONFIDENCE) for language, confidence in predictions]
    )
    if len(filtered.classes) < 2:
        raise InputError(
            f"Fewer than two classes have rows in the language {code!r}. Check only_language in the space."
        )
    return replace(filtered, skipped=filtered.skipped | {"another language": len(corpus) - len(filtered)})
