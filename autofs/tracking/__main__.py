"""The logging process."""

import signal
import tempfile
from pathlib import Path

from autofs.tracking.parent_process import ParentProcess
from autofs.utils.process import raise_gc_threshold


def main() -> None:
    # A service manager signals every process, but the search's result must still be logged. This exits with its parent.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    parent = ParentProcess()
    tempfile.tempdir = parent.job["temporary_directory"]
    raise_gc_threshold()
    try:
        if "comparison" in parent.job:
            from autofs.tracking.comparison import send_comparison

            send_comparison(parent, **parent.job["comparison"])
        else:
            from autofs.tracking.journal_follower import follow_journal

            follow_journal(Path(parent.job["run_directory"]), parent)
    except Exception as error:
        parent.report_error(error)
    parent.exit()


if __name__ == "__main__":
    main()
