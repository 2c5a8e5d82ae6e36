"""Time from starting `autofs optimize examples/tickets.csv` until its first model is saved.

    python benchmarks/startup.py [OPTION]...

Any OPTION is passed to `autofs optimize`. The first run has an empty Numba cache, as after installing, and fills it
for the later runs. CPU time is summed over the process tree.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from harness import print_table

_CORPUS = Path(__file__).resolve().parent.parent / "examples" / "tickets.csv"
_WARM_RUN_COUNT = 3
_POLL_SECONDS = 0.01


def measure_first_model(cache_directory: str, options: list[str]) -> tuple[float, float]:
    """Return the wall and CPU seconds until a search in a new working directory saves a model."""
    command = [sys.executable, "-m", "autofs", "optimize", str(_CORPUS), "--out", "run", *options]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        process = psutil.Popen(
            command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        while not any(Path(directory).glob("run/points/*.npz")):
            if process.poll() is not None:
                sys.exit(process.stderr.read())
            time.sleep(_POLL_SECONDS)
        seconds = time.perf_counter() - start_time
        cpu_seconds = _measure_tree_cpu_seconds(process)
        # The search finishes its running jobs, so the cache gets the kernels that they are compiling.
        process.send_signal(signal.SIGTERM)
        process.communicate()
    return seconds, cpu_seconds


def _measure_tree_cpu_seconds(root: psutil.Process) -> float:
    cpu_seconds = 0.0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            cpu_seconds += times.user + times.system
    return cpu_seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as cache_directory:
        first_run, *later_runs = (
            measure_first_model(cache_directory, sys.argv[1:]) for _ in range(1 + _WARM_RUN_COUNT)
        )
    medians = map(median, zip(*later_runs, strict=True))
    print_table(
        [
            ["First model", "Seconds", "CPU seconds"],
            ["After installing", *(f"{seconds:.1f}" for seconds in first_run)],
            [f"Later (median of {_WARM_RUN_COUNT})", *(f"{seconds:.1f}" for seconds in medians)],
        ]
    )


if __name__ == "__main__":
    main()
