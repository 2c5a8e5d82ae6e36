"""Input size limits. Each is well above realistic use, so that invalid input is rejected quickly."""

MAX_FILE_BYTES = 2**30
MAX_TEXT_CHARS = 10_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 60_000
MAX_MATRIX_COLUMNS = 5_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_JSON_DEPTH = 100
MAX_CLASSES = 5_000
