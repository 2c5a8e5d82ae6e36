"""Nine documents whose scores are known."""

import pytest

ROWS = {
    "sport": ["goal goal team news", "goal team news", "goal news", "team vote news"],
    "politics": ["vote vote news", "vote goal news", "vote chip news"],
    "tech": ["chip chip team news", "chip news"],
}
TEXTS, LABELS = zip(*((text, label) for label, texts in ROWS.items() for text in texts), strict=True)
WORDS = "goal", "team", "vote", "chip", "news"
OVERALL = {
    "chi2": [2.7225, 3.6, 5.625, 5.1429, 0],
    "df": [4, 4, 4, 3, 9],
    "tf-idf-sum": [3.0308, 2.1304, 2.8807, 2.4742, 3.2622],
    "ig": [0.2249, 0.2830, 0.4370, 0.4243, 0],
    "su": [0.2573, 0.3238, 0.5001, 0.5000, 0],
    "gini": [0.3234, 0.3320, 0.5664, 0.4568, 0.3580],
}
SPORT = {
    "chi2": [2.7225, 2.7225, 1.1025, 3.6, 0],
    "ngl": [1.65, 1.65, -1.05, -1.8974, 0],
    "gss": [0.1358, 0.1358, -0.0864, -0.1481, 0],
    "mi": [0.5232, 0.5232, -0.5754, -2.1972, 0],
    "pd": [0.5, 0.5, -0.5, -1, -0.1111],
    "odds-ratio": [1.9436, 1.9436, -1.1993, -2.6328, 0],
    "bns": [1.5161, 1.5161, 0.9278, 3.5439, 0],
    "auc": [0.8, 0.775, 0.7, 0.8, 0.5],
    "pearson": [0.5804, 0.55, 0.3990, 0.5804, 0],
}


def approximate_scores(values):
    return pytest.approx(dict(zip(WORDS, values, strict=True)), abs=1e-4)
