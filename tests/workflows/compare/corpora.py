"""Small corpora of synthetic words."""

import csv
import random

WORDS = [onset + rime for onset in "bcdfghjklm" for rime in ("ax", "ex", "ix", "ox", "ux", "yx")]


def write_corpus(path, row_count, seed, signal=0.25):
    """Each word is drawn from its class's third of `WORDS` with probability `signal`, or else from all."""
    rng = random.Random(seed)
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerow(["text", "label"])
        for row in range(row_count):
            words = [rng.choice(WORDS[row % 3 :: 3] if rng.random() < signal else WORDS) for _ in range(12)]
            csv.writer(file).writerow([" ".join(words), f"class{row % 3}"])
    return path
