"""The report: one self-contained HTML page that needs no network."""

from autofs.reporting.html.page import REPORT_FILE, write_report

__all__ = ["REPORT_FILE", "write_report"]
