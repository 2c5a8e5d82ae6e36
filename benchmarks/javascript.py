"""The size and speed of the JavaScript export. It needs Node.

python benchmarks/javascript.py CORPORA
"""

import gzip
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Row, main, read_csv, run_cli

CORPUS_NAMES = ("trec", "sms")
TERM_COUNTS = (50, 200)
TARGET_TEXTS_PER_SECOND = 200_000
_SEARCH_OPTIONS = (
    "--trials",
    4,
    "--folds",
    2,
    "--jobs",
    1,
    "--max-features",
    max(TERM_COUNTS),
    "--log",
    "none",
    "--out",
    "run",
)

_NODE_SCRIPT = """
import { readFileSync } from "node:fs";
const { url, texts } = JSON.parse(readFileSync(0));
const { predict } = await import(url);
const measureRate = () => {
  const start = process.cpuUsage();
  predict(texts);
  const { user, system } = process.cpuUsage(start);
  return (1e6 * texts.length) / (user + system);
};
const firstRate = measureRate();
const rates = Array.from({ length: 21 }, measureRate).sort((first, second) => first - second);
console.log(JSON.stringify([firstRate, rates[10]]));
"""


def measure_rates(module_path: Path, texts: list[str]) -> list[float]:
    """Return the texts per CPU second of a first call of `predict`, and the median of the next 21."""
    request = json.dumps({"url": module_path.as_uri(), "texts": texts})
    output = subprocess.check_output(["node", "--input-type=module", "-e", _NODE_SCRIPT], input=request, text=True)
    return json.loads(output)


def measure_exports(corpora: Path) -> Iterator[Row]:
    """Texts per CPU second in Node, on each training file. The first call has a cold compiler and token cache."""
    yield "Corpus", "Terms", "Classifier", "Bytes", "Gzipped", "First call", "Later calls", "Meets the target"
    for name in CORPUS_NAMES:
        corpus_path = corpora / name / "train.csv"
        texts, _ = read_csv(corpus_path)
        with tempfile.TemporaryDirectory() as directory:
            run_cli("optimize", corpus_path, *_SEARCH_OPTIONS, cwd=directory)
            path = Path(directory, "model.mjs")
            for term_count in TERM_COUNTS:
                output = run_cli("export", "run", "--max-features", term_count, "-o", path, "--json", cwd=directory)
                summary = json.loads(output)
                first_rate, rate = measure_rates(path, texts)
                figures = (path.stat().st_size, len(gzip.compress(path.read_bytes())), first_rate, rate)
                cells = (f"{figure:,.0f}" for figure in figures)
                yield name, summary["terms"], summary["recipe"]["classifier"], *cells, rate >= TARGET_TEXTS_PER_SECOND


if __name__ == "__main__":
    main(__doc__, {"exports": measure_exports})
