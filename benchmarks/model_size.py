"""The bytes of autofs's and fastText's models at equal test accuracy. docs/model-size.md reports the output.

    python benchmarks/model_size.py CORPORA [NAME]... [--cache DIRECTORY]

CORPORA/NAME contains train.csv and test.csv. fastText (`pip install fasttext-numpy2`) is needed only for results
that are not in the cache.
"""

import argparse
import gzip
import json
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import harness
from harness import Row

CORPUS_NAMES = ("sms", "trec", "mr", "thucnews", "banking77", "r8")
AUTOTUNE_SIZES = ("50k", "200k")
# At the default of 100 dimensions the codebook alone takes 100 kB, and one quantization can outlast the search.
AUTOTUNE_OPTIONS = {"dim": 16}
VALIDATION_FRACTION = 0.1
# Autotune seldom reaches fastText's smallest models, so a fixed grid adds them.
GRID_DIMENSIONS = (4, 16)
GRID_WORD_NGRAMS = (1, 2)
GRID_CUTOFFS = (300, 1000, 5000)
GRID_OPTIONS = {"epoch": 20, "lr": 0.5, "bucket": 100_000}
# With fewer threads, fastText leaves part of its input matrix uninitialized and raises "Encountered NaN".
FASTTEXT_OPTIONS = {"thread": 11, "verbose": 0}
# fastText splits at white space only, so punctuation and Chinese characters are separated for it.
TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|\S")
SIZE_KEYS = {"bytes": "Packed", "gzip_bytes": "JavaScript, gzip", "file_bytes": "JavaScript"}


def format_fasttext_lines(path: Path) -> list[str]:
    texts, labels = harness.read_csv(path)
    return [
        f"__label__{'_'.join(label.split())} {' '.join(TOKEN.findall(text.lower()))}\n"
        for text, label in zip(texts, labels, strict=True)
    ]


def write_lines(path: Path, lines: Sequence[str]) -> str:
    path.write_text("".join(lines), encoding="utf-8")
    return str(path)


def measure_fasttext_model(model, test_lines: Sequence[str], directory: Path) -> dict:
    path = directory / "model.ftz"
    model.save_model(str(path))
    content = path.read_bytes()
    _, accuracy, _ = model.test(write_lines(directory / "test.txt", test_lines))
    sizes = {"bytes": len(content), "file_bytes": len(content), "gzip_bytes": len(gzip.compress(content))}
    return sizes | {"accuracy": accuracy}


def read_fasttext_corpus(corpus_directory: Path) -> tuple[list[str], list[str]]:
    """Return the shuffled training lines and the test lines."""
    train_lines = format_fasttext_lines(corpus_directory / "train.csv")
    random.Random(0).shuffle(train_lines)
    return train_lines, format_fasttext_lines(corpus_directory / "test.csv")


def run_fasttext_autotune(corpus_directory: Path, directory: Path, seconds: int) -> Iterator[dict]:
    """Yield a model for each of AUTOTUNE_SIZES that autotune meets within `seconds`."""
    import fasttext

    train_lines, test_lines = read_fasttext_corpus(corpus_directory)
    validation_count = int(VALIDATION_FRACTION * len(train_lines))
    for size in AUTOTUNE_SIZES if seconds else ():
        start_time = time.process_time()
        try:
            model = fasttext.train_supervised(
                write_lines(directory / "train.txt", train_lines[validation_count:]),
                autotuneValidationFile=write_lines(directory / "validation.txt", train_lines[:validation_count]),
                autotuneModelSize=size,
                autotuneDuration=seconds,
                **AUTOTUNE_OPTIONS,
                **FASTTEXT_OPTIONS,
            )
        except RuntimeError as error:
            yield {"limit": size, "error": str(error), "cpu_seconds": time.process_time() - start_time}
            continue
        details = {"limit": size, "cpu_seconds": time.process_time() - start_time}
        yield measure_fasttext_model(model, test_lines, directory) | details


def run_fasttext_grid(corpus_directory: Path, directory: Path) -> Iterator[dict]:
    import fasttext

    train_lines, test_lines = read_fasttext_corpus(corpus_directory)
    train_path = write_lines(directory / "train.txt", train_lines)
    model_path = str(directory / "model.bin")
    for dimensions, ngrams in product(GRID_DIMENSIONS, GRID_WORD_NGRAMS):
        options = {"dim": dimensions, "wordNgrams": ngrams}
        fasttext.train_supervised(train_path, **options, **GRID_OPTIONS, **FASTTEXT_OPTIONS).save_model(model_path)
        for cutoff in GRID_CUTOFFS:
            model = fasttext.load_model(model_path)
            training_options = {"epoch": GRID_OPTIONS["epoch"], "lr": GRID_OPTIONS["lr"], **FASTTEXT_OPTIONS}
            model.quantize(train_path, cutoff=cutoff, retrain=True, qnorm=True, **training_options)
            yield measure_fasttext_model(model, test_lines, directory) | options | {"cutoff": cutoff}


def run_autofs(corpus_directory: Path, directory: Path, budget: Sequence[object]) -> Iterator[dict]:
    """Yield the points of a search. Those that JavaScript cannot hold have no file sizes."""
    from autofs.export import export_bytes, find_unsupported_reason
    from autofs.workflows.models import open_run

    options = ("--test", corpus_directory / "test.csv", "--count", "bytes", "--metric", "accuracy", "--log", "none")
    search = harness.measure_search(corpus_directory / "train.csv", *options, *budget, cwd=directory)
    run = open_run(directory / search.output["run"])
    for point in run.front:
        result = {"bytes": point.byte_count, "accuracy": point.test_score, "terms": point.terms}
        model = run.load_model(point)
        if not find_unsupported_reason(model, "javascript"):
            content = export_bytes(model, "javascript")
            result |= {"file_bytes": len(content), "gzip_bytes": len(gzip.compress(content))}
        yield result


def load_or_run(path: Path, function: Callable[..., Iterator[dict]], corpus_directory: Path, *arguments) -> list[dict]:
    """Return the models that `function` yields, cached in `path`."""
    if not path.exists():
        with TemporaryDirectory() as directory:
            models = list(function(corpus_directory, Path(directory), *arguments))
        path.write_text(json.dumps(models, indent=1))
    return [model for model in json.loads(path.read_text()) if "accuracy" in model]


def find_min_size(models: Sequence[dict], accuracy: float, size_key: str) -> int:
    return min(model[size_key] for model in models if model["accuracy"] >= accuracy)


def compute_size_ratio(points: Sequence[dict], peer_models: Sequence[dict], size_key: str) -> float:
    """Return the geometric mean of fastText's bytes over autofs's, at the accuracies of fastText's Pareto front.

    An accuracy that no point reaches is lowered to autofs's best.
    """
    points = [point for point in points if size_key in point]
    max_accuracy = max(point["accuracy"] for point in points)
    accuracies = [
        min(model["accuracy"], max_accuracy)
        for model in peer_models
        if model[size_key] == find_min_size(peer_models, model["accuracy"], size_key)
    ]
    return geometric_mean(
        find_min_size(peer_models, accuracy, size_key) / find_min_size(points, accuracy, size_key)
        for accuracy in accuracies
    )


def tabulate_ratios(points_by_corpus: dict[str, list[dict]], peers_by_corpus: dict[str, list[dict]]) -> Iterator[Row]:
    yield "Corpus", "fastText's best", "autofs at that accuracy", *SIZE_KEYS.values()
    ratio_rows = []
    for name, peer_models in peers_by_corpus.items():
        if not peer_models:
            yield name, "no model"
            continue
        points = points_by_corpus[name]
        best_peer = max(peer_models, key=lambda model: model["accuracy"])
        accuracy = min(best_peer["accuracy"], max(point["accuracy"] for point in points))
        matching_point = next(point for point in points if point["accuracy"] >= accuracy)
        ratios = [compute_size_ratio(points, peer_models, key) for key in SIZE_KEYS]
        ratio_rows.append(ratios)
        yield name, format_model(best_peer), format_model(matching_point), *(f"{ratio:.1f}" for ratio in ratios)
    yield "Geometric mean", "", "", *(f"{geometric_mean(column):.1f}" for column in zip(*ratio_rows, strict=True))


def format_model(model: dict) -> str:
    return f"{model['bytes'] / 1000:,.1f} kB, {100 * model['accuracy']:.1f}%"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("names", nargs="*", default=CORPUS_NAMES, metavar="NAME")
    parser.add_argument("--cache", type=Path, default=Path("model-size"), help="delete a file in it to measure again")
    parser.add_argument("--autotune-seconds", type=int, default=60, help="for each corpus and size; 0 skips autotune")
    parser.add_argument("--skip-grid", action="store_true", help="compare with autotune's models only")
    parser.add_argument("--search", default="--time 60", help="autofs's budget, as in --search='--trials 20'")
    parser.add_argument("--peer-only", action="store_true", help="fill fastText's cache and stop")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    options.cache.mkdir(parents=True, exist_ok=True)
    budget = options.search.split()
    points = {}
    autotuned_models = {}
    all_models = {}
    for name in options.names:
        corpus_directory = options.corpora.resolve() / name
        seconds = options.autotune_seconds
        autotune_path = options.cache / f"fasttext-{name}-autotune-{seconds}.json"
        autotuned_models[name] = load_or_run(autotune_path, run_fasttext_autotune, corpus_directory, seconds)
        if not options.skip_grid:
            grid_path = options.cache / f"fasttext-{name}-grid.json"
            all_models[name] = autotuned_models[name] + load_or_run(grid_path, run_fasttext_grid, corpus_directory)
        if not options.peer_only:
            search_path = options.cache / f"autofs-{name}{''.join(budget)}.json"
            points[name] = load_or_run(search_path, run_autofs, corpus_directory, budget)
    if options.peer_only:
        return
    for title, peers in (("autotuneModelSize", autotuned_models), ("all its models", all_models)):
        if not any(peers.values()):
            continue
        print(f"\nfastText's bytes over autofs's, against {title}:\n")
        harness.print_table(tabulate_ratios(points, peers))


if __name__ == "__main__":
    main()
