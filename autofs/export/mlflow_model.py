"""The MLflow export: a pyfunc model that carries its own copy of the runtime, and so needs no autofs."""

import filecmp
import hashlib
import re
import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import autofs.runtime
from autofs.errors import InputError
from autofs.export.components import iter_components
from autofs.export.formats import MLFLOW_DATA_PATH, MLFLOW_METADATA_FILE
from autofs.export.writing import write_export
from autofs.runtime import storage
from autofs.runtime.columns import FeatureReader
from autofs.runtime.maps import Stock
from autofs.runtime.model import Model
from autofs.utils.files import make_temporary_path
from autofs.utils.mlflow_environment import DISABLE_TELEMETRY, override_environment

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

# MLflow copies these from a uv project in the working directory, index tokens included.
_UV_FILES = ("pyproject.toml", "uv.lock", ".python-version")
_ENVIRONMENT = DISABLE_TELEMETRY | {"MLFLOW_UV_AUTO_DETECT": "false"}
_DIGEST_LENGTH = 12
# By the kind of the classes' NumPy dtype.
_LABEL_TYPES = {"b": "boolean", "i": "long", "f": "double"}


def save_mlflow_model(model: Model, path: str | Path) -> None:
    write_export(model, path, "mlflow")


def load(path: Path) -> Model:
    with (path / MLFLOW_DATA_PATH).open("rb") as file:
        return storage.load(file)


def dump(model: Model, path: Path) -> None:
    """Write the directory `path` atomically. It may replace an earlier MLflow export, and nothing else."""
    output_directory = path.resolve()
    temporary_directory = make_temporary_path(output_directory)
    try:
        temporary_directory.mkdir(parents=True)
        with override_environment(_ENVIRONMENT):
            model_directory = _write_model(model, temporary_directory)
        if output_directory.exists():
            _check_replaceable(path, model_directory)
            shutil.move(output_directory, temporary_directory / "previous")
        model_directory.rename(output_directory)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another path.") from None
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _check_replaceable(existing_directory: Path, model_directory: Path) -> None:
    # Exports of release 0.2.0 hold copies of the uv files.
    copied_names, _, _ = filecmp.cmpfiles(existing_directory, Path(), _UV_FILES, shallow=False)
    replaceable_names = {entry.name for entry in model_directory.iterdir()}.union(copied_names)
    other_names = sorted({entry.name for entry in existing_directory.iterdir()} - replaceable_names)
    if other_names:
        raise InputError(
            f"{existing_directory} holds {other_names[0]} as well as a model. Move it, or choose a new path."
        )


def _write_model(model: Model, temporary_directory: Path) -> Path:
    import mlflow.pyfunc

    data_path = temporary_directory / Path(MLFLOW_DATA_PATH).name
    with data_path.open("wb") as file:
        storage.save(model, file)
    package_directory = _copy_runtime(temporary_directory)
    model_directory = temporary_directory / "model"
    with warnings.catch_warnings():
        # Given an example, MLflow would load the model to try it, and leave the copy on sys.path.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        mlflow.pyfunc.save_model(
            str(model_directory),
            loader_module=f"{package_directory.name}.mlflow_loader",
            data_path=str(data_path),
            code_paths=[str(package_directory)],
            signature=_build_signature(model),
            pip_requirements=[f"{name}=={version(name)}" for name in _list_requirements(model)],
        )
    # On Windows, MLflow records the data's path with a backslash, and a Linux server could not load it.
    metadata_path = str(model_directory / MLFLOW_METADATA_FILE)
    metadata = mlflow.models.Model.load(metadata_path)
    metadata.flavors["python_function"]["data"] = MLFLOW_DATA_PATH
    metadata.save(metadata_path)
    return model_directory


def _build_signature(model: Model) -> "ModelSignature":
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import Array, DataType

    column_names = model.counter.text_columns
    # MLflow accepts a plain list of texts only for an unnamed column.
    inputs = [ColSpec("string", name) for name in column_names] if len(column_names) > 1 else [ColSpec("string")]
    label_type = DataType[_LABEL_TYPES.get(model.classifier.classes_.dtype.kind, "string")]
    output = ColSpec(Array(label_type) if model.classifier.multilabel else label_type)
    params = ParamSchema([ParamSpec("probabilities", "boolean", False)])
    # An input schema would refuse integers for a float column, and missing categories. The model checks its columns.
    input_schema = None if isinstance(model.counter, FeatureReader) else Schema([*inputs])
    return ModelSignature(input_schema, Schema([output]), params)


def _list_requirements(model: Model) -> list[str]:
    requirements = ["mlflow", "numpy", "scipy", "scikit-learn"]
    requirements.append("simplemma" if model.counter.rules.roots == "lemmas" else "pystemmer")
    if any(isinstance(component, Stock) for component in iter_components(model)):
        requirements.append("skops")
    return requirements


def _copy_runtime(parent_directory: Path) -> Path:
    """Copy the runtime into a package named by its digest, which shadows neither autofs nor another model's copy."""
    source_root = Path(autofs.runtime.__file__).parents[1]
    source_paths = [source_root / "errors.py", *sorted(source_root.glob("runtime/**/*.py"))]
    paths = {str(path.relative_to(source_root)): path for path in source_paths}
    paths["mlflow_loader.py"] = Path(__file__).with_name("mlflow_loader.py")
    sources = {name: path.read_text(encoding="utf-8") for name, path in paths.items()} | {"__init__.py": ""}
    digest = hashlib.sha256("".join(sources.values()).encode()).hexdigest()[:_DIGEST_LENGTH]
    package_directory = parent_directory / f"autofs_{digest}"
    for name, source in sources.items():
        path = package_directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(re.sub(r"\bautofs(?=\.(runtime|errors)\b)", package_directory.name, source), encoding="utf-8")
    return package_directory
