"""How time and memory scale, on synthetic corpora. docs/benchmarks.md reports the output.

    python benchmarks/scale.py CORPORA [CHECK]...

Only `long_run` and `serial` read CORPORA: its sms/train.csv. `serial` needs Dask.
"""

import os
import sqlite3
import string
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import harness
import numpy as np
import psutil
from harness import Row

from autofs.tracking import TrackingConfig, local_store
from autofs.tracking.server import serve_ui

BASE_SHAPE = {"rows": 5000, "length": 15, "vocabulary": 5000, "classes": 4}
CLASS_SPECIFIC_FRACTION = 0.25
SERIAL_TRIAL_COUNT = 1000
LONG_RUN_TRIAL_COUNT = 10_000
DASK_WORKER_COUNT = 2
CHEAP_ROW_COUNT = 1000
CHEAP_SPACE = 'extends = "filters"\nk = [5, 10, 20]\nlead = [0, 1, 2, 3, 4, 5, 6, 8]\nmin_df = [1, 2, 3, 4, 5]\n'


def generate_corpus(path: Path, rows: int, length: int, vocabulary: int, classes: int) -> Path:
    """Write `rows` texts of `length` Zipf-distributed words, some from a class-specific permutation of the ranks."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list(string.ascii_lowercase), (vocabulary, 9))
    words = np.array(["".join(row[: 3 + index % 7]) for index, row in enumerate(letters)], dtype=object)
    frequencies = 1 / np.arange(1, vocabulary + 1)
    labels = rng.integers(classes, size=rows)
    ranks = rng.choice(vocabulary, (rows, length), p=frequencies / frequencies.sum())
    permutations = np.array([rng.permutation(vocabulary) for _ in range(classes)])
    is_class_specific = rng.random(ranks.shape) < CLASS_SPECIFIC_FRACTION
    word_indices = np.where(is_class_specific, permutations[labels[:, None], ranks], ranks)
    texts = (" ".join(words[row]) for row in word_indices)
    return harness.write_csv(path, zip(texts, (f"c{label}" for label in labels), strict=True))


def measure_growth(_: Path) -> Iterator[Row]:
    """The first three default trials on one fold, with one dimension of the corpus ten times larger."""
    shapes = {"base": BASE_SHAPE}
    shapes |= {f"{name} × 10": BASE_SHAPE | {name: 10 * size} for name, size in BASE_SHAPE.items()}
    yield "Corpus", "Seconds", "GiB"
    for name, shape in shapes.items():
        with TemporaryDirectory() as directory:
            corpus_path = generate_corpus(Path(directory, "corpus.csv"), **shape)
            search = harness.measure_search(corpus_path, "--trials", 3, "--folds", 1, "--log", "none", cwd=directory)
        yield name, f"{search.seconds:.0f}", f"{search.peak_memory_gib:.1f}"


def measure_million_rows(_: Path) -> Iterator[Row]:
    """One million texts of 15 words, with --time 300."""
    shape = BASE_SHAPE | {"rows": 1_000_000, "vocabulary": 50_000}
    yield "Seconds", "GiB", "Trials", "Points", "Sizes"
    with TemporaryDirectory() as directory:
        corpus_path = generate_corpus(Path(directory, "corpus.csv"), **shape)
        search = harness.measure_search(corpus_path, "--time", 300, cwd=directory)
    sizes = [point["terms"] for point in search.output["front"]]
    yield (
        f"{search.seconds:.0f}",
        f"{search.peak_memory_gib:.1f}",
        search.output["trials"],
        len(sizes),
        f"{sizes[0]:,} to {sizes[-1]:,}",
    )


@dataclass
class OverheadMonitor:
    """Samples the trial count, the wall time, and the CPU time of the main, logging and `extra_processes`."""

    journal_path: Path
    extra_processes: Sequence[psutil.Process]
    samples: list[list[float]] = field(default_factory=list)

    def record_sample(self, main_process: psutil.Process) -> None:
        loggers = [child for child in main_process.children() if "autofs.tracking" in child.cmdline()]
        if loggers and self.journal_path.exists():
            processes = (main_process, *loggers, *self.extra_processes)
            cpu_seconds = [times.user + times.system for times in map(psutil.Process.cpu_times, processes)]
            trial_count = self.journal_path.read_bytes().count(b'"entry":"trial"')
            self.samples.append([trial_count, monotonic(), *cpu_seconds])

    def format_milliseconds_per_trial(self, start: int, stop: int) -> list[str]:
        """Return the wall time and then each process's CPU time, averaged over the trials `start` to `stop`."""
        trial_counts, *clocks = np.array(self.samples).T
        durations = [np.ptp(np.interp([start, stop], trial_counts, clock)) for clock in clocks]
        return [f"{1000 * seconds / (stop - start):.1f}" for seconds in durations]


def run_cheap_trials(
    corpora: Path, directory: str, trial_count: int, *options: object, extra_processes: Sequence[psutil.Process] = ()
) -> OverheadMonitor:
    rows = list(zip(*harness.read_csv(corpora / "sms/train.csv"), strict=True))
    corpus_path = harness.write_csv(Path(directory, "corpus.csv"), rows[:CHEAP_ROW_COUNT])
    Path(directory, "space.toml").write_text(CHEAP_SPACE)
    options += ("--space", "space.toml", "--trials", trial_count, "--folds", 1, "--out", "run")
    monitor = OverheadMonitor(Path(directory, "run/journal.jsonl"), extra_processes)
    search = harness.measure_search(corpus_path, *options, cwd=directory, on_poll=monitor.record_sample)
    assert search.output["trials"] == trial_count
    return monitor


def measure_long_run(corpora: Path) -> Iterator[Row]:
    """Wall and CPU milliseconds per trial, early and late in 10,000 very cheap trials."""
    yield "Trials", "Wall time", "Main process", "Logging process"
    with TemporaryDirectory() as directory:
        monitor = run_cheap_trials(corpora, directory, LONG_RUN_TRIAL_COUNT)
        with closing(sqlite3.connect(Path(directory, "mlruns/mlflow.db"))) as connection:
            assert connection.execute("SELECT COUNT(*) FROM runs").fetchone() == (LONG_RUN_TRIAL_COUNT + 1,)
    for start, stop in ((1000, 2000), (8800, 9800)):
        yield f"{start:,} to {stop:,}", *monitor.format_milliseconds_per_trial(start, stop)


@contextmanager
def start_dask_cluster(directory: str) -> Iterator[tuple[str, psutil.Process]]:
    """Yield the address and the process of a scheduler on the loopback interface, once its workers are ready."""
    from distributed import Client

    scheduler_file = str(Path(directory, "scheduler.json"))
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    options += ["--scheduler-file", scheduler_file]
    with ExitStack() as stack:

        def start_process(*arguments: str) -> psutil.Popen:
            command = [sys.executable, "-m", "dask", *arguments, *options]
            process = psutil.Popen(command, cwd=directory, stderr=subprocess.DEVNULL)
            stack.callback(process.kill)
            return process

        scheduler = start_process("scheduler", "--port", "0")
        for _ in range(DASK_WORKER_COUNT):
            start_process("worker", "--no-nanny", "--nthreads=1")
        with Client(scheduler_file=scheduler_file, timeout=60) as client:
            client.wait_for_workers(DASK_WORKER_COUNT)
            address = client.scheduler.address
        yield address, scheduler


def measure_trial_logging_seconds(directory: str) -> float:
    """Return how much longer `autofs log` takes to send all trials to a server than only those of the front."""
    database = Path(directory, "server.db")
    local_store.create_database(database)
    os.environ["MLFLOW_ARTIFACTS_DESTINATION"] = str(Path(directory, "artifacts"))
    with serve_ui(TrackingConfig(local_store.build_sqlite_uri(database)), port=0) as (url, _):
        log_all = partial(harness.run_cli, "log", "run", "--tracking-uri", url.partition("/#")[0], cwd=directory)
        log_front = partial(log_all, "--log=front", "--experiment=front")
        front_seconds, all_seconds = harness.measure_seconds(log_front, log_all, repeats=1)
    return all_seconds - front_seconds


def measure_serial_overhead(corpora: Path) -> Iterator[Row]:
    """CPU milliseconds per cheap trial outside the Dask workers, and wall milliseconds to log one to a server."""
    yield "Main process", "Logging process", "Scheduler", "Logging to a server, wall time"
    with TemporaryDirectory() as directory:
        with start_dask_cluster(directory) as (address, scheduler):
            monitor = run_cheap_trials(
                corpora, directory, SERIAL_TRIAL_COUNT, "--scheduler", address, extra_processes=[scheduler]
            )
        logging_seconds = measure_trial_logging_seconds(directory)
    _, *cpu_milliseconds = monitor.format_milliseconds_per_trial(400, 900)
    yield *cpu_milliseconds, f"{1000 * logging_seconds / SERIAL_TRIAL_COUNT:.1f}"


BENCHMARKS = {
    "growth": measure_growth,
    "million": measure_million_rows,
    "long_run": measure_long_run,
    "serial": measure_serial_overhead,
}

if __name__ == "__main__":
    harness.main(__doc__, BENCHMARKS)
