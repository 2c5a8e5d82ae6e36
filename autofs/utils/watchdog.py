"""A script that kills a worker process when its parent has exited: `watchdog.py PARENT_ID WORKER_ID`.

It is a separate process because no thread of the worker can run while a regex or a kernel holds the GIL.
"""

import sys
import time
from contextlib import suppress

import psutil

_POLL_SECONDS = 0.2


def is_alive(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def kill_worker_after_parent_exits(parent_id: int, worker_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_id)
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while is_alive(parent) and is_alive(worker):
                time.sleep(_POLL_SECONDS)
        worker.kill()


if __name__ == "__main__":
    kill_worker_after_parent_exits(int(sys.argv[1]), int(sys.argv[2]))
