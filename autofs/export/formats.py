"""The table of export formats. To add a format, write its module and add an entry to FORMATS."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from autofs.errors import InputError, build_unknown_name_error

MLFLOW_METADATA_FILE = "MLmodel"
MLFLOW_DATA_PATH = "data/model.npz"
DEFAULT_FORMAT = "pickle"


@dataclass(frozen=True)
class ExportFormat:
    """One export format.

    The module of a file format defines `dumps(model) -> bytes` and `loads(data) -> Model`, which runs no code from
    `data`. The module of a directory format defines `dump(model, path)` and `load(path) -> Model`. A format that
    cannot hold every model also defines `find_unsupported_reason(model) -> str | None`.
    """

    name: str
    suffixes: tuple[str, ...]
    """The file suffixes that imply this format. Default file names use the first."""
    module_name: str
    """The module in this package. It is imported on first use."""
    signatures: tuple[bytes, ...] = ()
    """A file starts with one of these, after any byte order mark and white space."""
    data_path: str | None = None
    """For a directory format, the relative path of the file that holds the model."""

    @property
    def is_directory(self) -> bool:
        return self.data_path is not None

    def import_module(self) -> ModuleType:
        return import_module(f"{__package__}.{self.module_name}")

    def matches_directory(self, path: Path) -> bool:
        """Return whether `path` is a directory that holds an export in this format."""
        return self.data_path is not None and (path / self.data_path).is_file()


FORMATS = {
    export_format.name: export_format
    for export_format in (
        ExportFormat("pickle", (".pkl",), "pickle_file", signatures=(b"\x80",)),
        ExportFormat("python", (".py",), "python_file", signatures=(b'"', b"#")),
        ExportFormat("javascript", (".js", ".mjs"), "javascript_file", signatures=(b"//",)),
        ExportFormat("json", (".json",), "json_file", signatures=(b"{",)),
        ExportFormat("mlflow", (".mlflow",), "mlflow_model", data_path=MLFLOW_DATA_PATH),
    )
}
SUFFIXES = {name: export_format.suffixes[0] for name, export_format in FORMATS.items()}

# Suffixes of well-known formats, refused unless FORMATS has them. Any other, such as .joblib or .v2, gets a pickle.
_UNSUPPORTED_SUFFIXES = {
    *(".cjs", ".jsx", ".ts", ".tsx", ".wasm", ".sql", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs"),
    *(".java", ".jar", ".kt", ".scala", ".go", ".rs", ".rb", ".php", ".swift", ".dart", ".lua", ".jl", ".r", ".sh"),
    *(".pyc", ".ipynb", ".so", ".dll", ".exe", ".whl"),
    *(".onnx", ".ort", ".pmml", ".pfa", ".skops", ".pb", ".tflite", ".h5", ".hdf5", ".keras", ".pt", ".pth"),
    *(".ckpt", ".safetensors", ".gguf", ".mlmodel", ".mlpackage", ".ftz", ".cbm", ".ubj", ".rds", ".mat"),
    *(".npy", ".npz", ".csv", ".tsv", ".xls", ".xlsx", ".parquet", ".arrow", ".feather", ".arff", ".db", ".sqlite"),
    *(".txt", ".md", ".html", ".htm", ".xml", ".yaml", ".yml", ".toml", ".jsonl", ".ndjson", ".pdf", ".png", ".svg"),
    *(".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".lz4", ".7z"),
}


def get_format(name: str) -> ExportFormat:
    """Return the entry of FORMATS for `name`, or raise InputError."""
    if name not in FORMATS:
        raise build_unknown_name_error("--format", name, FORMATS)
    return FORMATS[name]


def get_suffix_format(path: Path) -> str:
    """Return the name of the format that has the suffix of `path`, or else DEFAULT_FORMAT."""
    names = (name for name, export_format in FORMATS.items() if path.suffix.lower() in export_format.suffixes)
    return next(names, DEFAULT_FORMAT)


def resolve_format(path: Path, format: str | None = None) -> str:
    """Return the name of the format to write: `format`, or else the one that the suffix of `path` implies."""
    if format is not None:
        return get_format(format).name
    name = get_suffix_format(path)
    if path.suffix.lower() in _UNSUPPORTED_SUFFIXES.difference(FORMATS[name].suffixes):
        raise InputError(
            f"{path} has the suffix {path.suffix}, and autofs does not export that format. "
            f"Use one of {', '.join(SUFFIXES.values())}, or keep this name and pass --format."
        )
    return name
