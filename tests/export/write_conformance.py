"""Writes docs/conformance.json from autofs/runtime/. Run it after a deliberate change to how a model predicts."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from autofs.export.json_file import encode_model
from autofs.runtime.classifier import Classifier
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.evidence import Evidence
from autofs.runtime.maps import Chain, LinearMap, Presence, Rectifier, Sum
from autofs.runtime.model import Model
from autofs.runtime.shares import Shares
from autofs.runtime.text.tokenizer import build_word_pattern
from autofs.runtime.weighter import Weighter

PATH = Path(__file__).parents[2] / "docs" / "conformance.json"
TEXTS = [
    "",
    "nothing matches",
    "Refund my card, REFUND it!",
    "How do I refund? refunding prefund",
    "Straße STRASSE ẞ ΟΔΟΣ οδος Ꭰꭰ",
    "ＲＥＦＵＮＤ ﬁne ① don’t",
    "ISPARTA İzmir ılık",
    "call 555-123-4567, (555) 123 or 12345; a12b ٣٤ ፩",
    "a.b@example.com https://www.example.com/my?card 中文a@b.co文",
    "\n my\r\ncard\r\rhow \n",
    "my\x1ccard\x85my\u3000card\ufeffmy\u200bcard\x00",
    "\ufeff\nhow",
    "हिंदी 中文かな 😀😀 🇩🇪🇫 𐐀𐐨 \u0301e\u0301",
    "</script> <URL> __proto__ constructor * `",
    "my card \ud800 card",
]
TERMS = [
    *("refund", "my card", "my card ,", "<START> how", "card <END>", "ref*", "*fun*", "*ing", "*𐐨", "strasse", "οδοσ"),
    *("ᎠᎠ", "fine", "'", "isparta", "izmir", "ılık", "ilik", "<NUMBER>", "<DD>", "<DDDD>", "<URL>", "<EMAIL>"),
    *("<SPACE>", "<NEWLINE>", "हिंदी", "中 文", "😀", "🇩🇪", "é", "*", "constructor", "`"),
]


def build_models():
    rng = np.random.default_rng(0)

    def draw(*shape):
        return rng.normal(scale=0.5, size=shape).round(2).astype(np.float32)

    def draw_map(row_count, column_count=3):
        return LinearMap(draw(row_count, column_count), draw(column_count))

    def build_model(rules, weighter, scoring, lead=0.0, reducer=None, **options):
        offsets, shift = rng.normal(scale=0.2, size=(2, 3)).round(2)
        classifier = Classifier(scoring, ["a", "b", "c"], False, offsets, 1.5, shift)
        return Model(TermCounter(TERMS, rules, lead), weighter, reducer, replace(classifier, **options))

    size = len(TERMS)
    lengths = np.array([[2.0, 1.25], [0.75, 2.5]])
    network = Sum([draw_map(size + 2), Chain([draw_map(size + 2, 4), Rectifier(), draw_map(4)])])
    clusters = LinearMap(sparse.csr_matrix(np.eye(4, dtype=np.float32)[np.arange(size) % 4]))
    evidence = Evidence(
        rng.integers(-127, 128, size, np.int8), step=0.02, margin_weight=0.5, bias=0.25, odds_weight=0.25
    )
    stripping_rules = TextRules(
        banned=[build_word_pattern("refund*"), r"\bh.w"],
        stop_words=["my"],
        strip=["urls", "emails", "numbers", "punctuation"],
    )
    return {
        "linear": build_model(TextRules(), Weighter("log", abs(draw(size)), "l2"), draw_map(size), lead=3.0),
        "network": build_model(TextRules(), Weighter("sublinear", None, "length", 6.5, 0.35, lengths), network),
        "turkish": build_model(
            TextRules(case_folding="turkish"), Weighter(), Chain([Presence(), draw_map(size)]), classes=[2, 0, 1]
        ),
        "clusters": build_model(
            TextRules(case_folding="unicode"),
            Weighter("bm25", None, "l1", 6.5),
            draw_map(4),
            reducer=Chain([clusters, Shares()]),
        ),
        "stripping": build_model(stripping_rules, Weighter(), draw_map(size), multilabel=True, allow_empty=True),
        "abstaining": build_model(
            TextRules(), Weighter("binary"), draw_map(size), evidence=evidence, min_confidence=0.6
        ),
        "multi-label abstaining": build_model(
            TextRules(), Weighter("binary"), draw_map(size), multilabel=True, evidence=evidence, min_confidence=0.55
        ),
    }


def format_case(name, model):
    pipeline = model.pipeline()
    results = zip(TEXTS, pipeline.predict(TEXTS).tolist(), pipeline.predict_proba(TEXTS).round(7).tolist(), strict=True)
    examples = (
        {"text": text, "tokens": model.counter.matcher.tokenize(text)[1:], "label": label, "probabilities": row}
        for text, label, row in results
    )
    lines = ",\n".join(map(json.dumps, examples))
    return f'{{"name": "{name}",\n"model": {json.dumps(encode_model(model))},\n"examples": [\n{lines}]}}'


if __name__ == "__main__":
    cases = ",\n".join(format_case(name, model) for name, model in build_models().items())
    PATH.write_text(f"[\n{cases}\n]\n", encoding="utf-8")
