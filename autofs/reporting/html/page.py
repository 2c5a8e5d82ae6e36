"""Assemble the report from its template, style sheet, scripts and data."""

import json
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from autofs.reporting.html.content import build_report_data
from autofs.storage.run_directory import RunDirectory
from autofs.utils.files import write_atomically

REPORT_FILE = "report.html"

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = (
    *("data.js", "elements.js", "charts.js", "export.js", "terms.js"),
    *("classify.js", "point.js", "search.js", "report.js"),
)


def write_report(run: RunDirectory) -> Path:
    """Write the report into the run directory, and return its path. The run may be unfinished."""
    # Users' text reaches the page only as this JSON, in which no "<" remains to close the script element.
    data = json.dumps(build_report_data(run), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    page = Template(_read_asset("page.html")).substitute(
        style=_read_asset("style.css"), data=data, script="\n".join(map(_read_asset, _SCRIPTS))
    )
    prefix, suffix = page.split("<!-- plotly.js -->")
    plotly_path = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    with write_atomically(run.path / REPORT_FILE) as file:
        file.writelines([prefix.encode(), b"<script>", plotly_path.read_bytes(), b"</script>", suffix.encode()])
    return run.path / REPORT_FILE


def _read_asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
