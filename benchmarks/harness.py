"""Shared by the benchmarks: corpus files, timing, running the CLI, and printing Markdown tables."""

import argparse
import csv
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

Row = Sequence[object]
Benchmark = Callable[[Path], Iterator[Row]]
"""Takes the directory of the corpora, and yields a table's header and then its rows."""

_MAX_CSV_FIELD_LENGTH = 2**31 - 1
_BYTES_PER_GIB = 2**30
_POLL_SECONDS = 1


@dataclass(frozen=True)
class SearchMeasurement:
    output: dict
    """The output of `autofs optimize --json`."""
    seconds: float
    peak_memory_gib: float
    """Summed over the process tree: PSS where the platform reports it, otherwise RSS."""


def read_csv(path: Path) -> tuple[list[str], list[str]]:
    """Return the columns `text` and `label`."""
    csv.field_size_limit(_MAX_CSV_FIELD_LENGTH)
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def write_csv(path: Path, rows: Iterable[tuple[str, str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows(rows)
    return path


def measure_seconds(
    *functions: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Return each function's minimum duration. Calls are interleaved, so that load affects all of them equally."""
    timings: list[list[float]] = [[] for _ in functions]
    for _ in range(repeats):
        for function, function_timings in zip(functions, timings, strict=True):
            start_time = clock()
            function()
            function_timings.append(clock() - start_time)
    return list(map(min, timings))


def run_cli(*arguments: object, cwd: Path | str) -> str:
    """Run `autofs` and return its standard output. Exit if it fails."""
    process = subprocess.run(_build_command(*arguments), cwd=cwd, capture_output=True, encoding="utf-8")
    if process.returncode:
        sys.exit(process.stderr)
    return process.stdout


def measure_search(
    corpus_path: Path,
    *options: object,
    cwd: Path | str,
    on_poll: Callable[[psutil.Process], None] | None = None,
    **popen_options: object,
) -> SearchMeasurement:
    """Run `autofs optimize`. `on_poll` is called with its process once a second."""
    command = _build_command("optimize", corpus_path, *options, "--json")
    output_path = Path(cwd, "output.json")
    start_time = time.perf_counter()
    peak_bytes = 0
    with output_path.open("w") as file:
        process = psutil.Popen(command, cwd=cwd, stdout=file, stderr=subprocess.PIPE, text=True, **popen_options)
    while True:
        with suppress(subprocess.TimeoutExpired):
            _, stderr = process.communicate(timeout=_POLL_SECONDS)
            break
        with suppress(psutil.Error):
            if on_poll:
                on_poll(process)
            peak_bytes = max(peak_bytes, _measure_tree_memory(process))
    if process.returncode:
        sys.exit(stderr)
    return SearchMeasurement(
        output=json.loads(output_path.read_text()),
        seconds=time.perf_counter() - start_time,
        peak_memory_gib=peak_bytes / _BYTES_PER_GIB,
    )


def main(description: str | None, benchmarks: Mapping[str, Benchmark]) -> None:
    """Run the `benchmarks` that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(benchmarks))
    options = parser.parse_args()
    unknown_names = set(options.checks) - set(benchmarks)
    if unknown_names:
        parser.error(f"unknown check: {', '.join(unknown_names)}")
    for name in options.checks or benchmarks:
        benchmark = benchmarks[name]
        print(f"\n{name}: {(benchmark.__doc__ or '').strip()}\n")
        print_table(benchmark(options.corpora.resolve()))


def _build_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "autofs", *map(str, arguments)]


def _measure_tree_memory(root: psutil.Process) -> int:
    usages = [process.memory_full_info() for process in (root, *root.children(recursive=True))]
    return sum(getattr(usage, "pss", usage.rss) for usage in usages)


def print_table(rows: Iterable[Row]) -> None:
    for index, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if index == 0:
            print("|" + "---|" * len(row))
