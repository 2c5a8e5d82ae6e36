"""Resolves `--teacher` to a model's files, in a local directory or on the Hugging Face Hub.

Only weights, a tokenizer and JSON configuration are read. No code from a model's repository is run.
"""

import os
import platform
import re
from collections.abc import Callable, Collection
from importlib.util import find_spec
from pathlib import Path

from autofs.errors import InputError
from autofs.features.embeddings.encoder import (
    CONFIG_FILES,
    MODEL_CONFIG_FILE,
    STATIC_WEIGHTS_FILE,
    TOKENIZER_FILE,
    Encoder,
    list_weights_files,
    read_config,
)

_REQUIRED_PACKAGES = ("huggingface_hub", "model2vec", "onnxruntime", "tokenizers")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_IS_ARM = platform.machine().lower() in ("arm64", "aarch64")
# In order of preference. A quantized graph is a quarter of the size, and faster.
_ONNX_NAMES = (
    "model_quantized.onnx",
    "model_qint8_arm64.onnx" if _IS_ARM else "model_quint8_avx2.onnx",
    "model_int8.onnx",
    "model_uint8.onnx",
    "model.onnx",
)
_EXAMPLES = "minishlab/potion-base-8M or Xenova/all-MiniLM-L6-v2"


def is_hub_name(model: str) -> bool:
    """Return whether `model` has the form OWNER/NAME, and is not a path that exists."""
    return bool(_HUB_NAME.fullmatch(model)) and not Path(model).exists()


def find_local_encoder(model: str) -> Encoder | None:
    """Return the encoder in the directory `model` or in the Hub's cache, or None if it must be downloaded."""
    _check_packages()
    if is_hub_name(model):
        return _find_cached_encoder(model)
    directory = Path(os.path.expanduser(model)).absolute()  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if not model or not os.path.isdir(directory):  # noqa: PTH112 (Path.is_dir raises on some invalid names)
        raise InputError(
            f"--teacher {model!r} is neither a directory nor a Hugging Face name. "
            f"Name a model's directory, or a model such as {_EXAMPLES}."
        )
    weights_file = _choose_weights_file(directory, _list_local_files(directory))
    if weights_file is None:
        raise _build_format_error(model)
    return Encoder(directory, weights_file)


def download_encoder(name: str, on_message: Callable[[str], None]) -> Encoder:
    """Download the files that the encoder needs from the repository `name` into the Hub's cache."""
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    try:
        siblings = HfApi().model_info(name, files_metadata=True).siblings or []
        size_by_file = {sibling.rfilename: sibling.size or 0 for sibling in siblings}
        if TOKENIZER_FILE not in size_by_file:
            raise _build_format_error(name)
        # The weights come last, so a cached model that has them is complete.
        paths = [hf_hub_download(name, file) for file in CONFIG_FILES if file in size_by_file]
        directory = Path(paths[0]).parent
        weights_file = _choose_weights_file(directory, size_by_file)
        if weights_file is None:
            raise _build_format_error(name)
        files = [file for file in reversed(list_weights_files(weights_file)) if file in size_by_file]
        megabytes = sum(size_by_file[file] for file in files) / 1e6
        size = f" ({megabytes:,.0f} MB)" if megabytes else ""
        on_message(f"Downloading {name}{size} from Hugging Face, once.")
        for file in files:
            hf_hub_download(name, file)
    except InputError:
        raise
    except GatedRepoError:
        raise InputError(f"--teacher: {name} is gated. Accept its terms on Hugging Face, and set HF_TOKEN.") from None
    except RepositoryNotFoundError:
        raise InputError(
            f"--teacher: there is no directory {name}, and no such model on Hugging Face. "
            "Check the name; for a private model, set HF_TOKEN."
        ) from None
    except Exception as error:  # The Hub's client passes on the errors of its HTTP library, which has changed.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"--teacher: cannot download {name} from Hugging Face ({reason}). "
            "Check the name and the network connection, or name a directory that has the model."
        ) from None
    return Encoder(directory, weights_file)


def _check_packages() -> None:
    missing_packages = [package for package in _REQUIRED_PACKAGES if not find_spec(package)]
    if missing_packages:
        raise InputError(f"--teacher needs the extra `teacher` of autofs: pip install {' '.join(missing_packages)}.")
    # The Hub's client reads this on import.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def _find_cached_encoder(name: str) -> Encoder | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        tokenizer_path = try_to_load_from_cache(name, TOKENIZER_FILE)
    except ValueError as error:
        raise InputError(f"--teacher {name!r} is not a valid Hugging Face name: {error}") from None
    if not isinstance(tokenizer_path, str):
        return None
    directory = Path(tokenizer_path).parent
    weights_file = _choose_weights_file(directory, _list_local_files(directory))
    return Encoder(directory, weights_file) if weights_file else None


def _list_local_files(directory: Path) -> list[str]:
    paths = [*directory.glob("*"), *directory.glob("onnx/*")]
    return [path.relative_to(directory).as_posix() for path in paths if path.is_file()]


def _choose_weights_file(directory: Path, files: Collection[str]) -> str | None:
    """Return the best of a model's `files` to load, or None. Its configuration must be in `directory`."""
    if TOKENIZER_FILE not in files:
        return None
    # A transformer's PyTorch weights have the same file name as static embeddings.
    model_type = read_config(directory / MODEL_CONFIG_FILE).get("model_type", "model2vec")
    if STATIC_WEIGHTS_FILE in files and model_type == "model2vec":
        return STATIC_WEIGHTS_FILE
    preferred_files = [f"{prefix}{name}" for name in _ONNX_NAMES for prefix in ("onnx/", "")]
    onnx_files = sorted(file for file in files if file.endswith(".onnx"))
    return next((file for file in (*preferred_files, *onnx_files) if file in files), None)


def _build_format_error(model: str) -> InputError:
    return InputError(
        f"--teacher: {model} is neither a Model2Vec model nor an ONNX encoder with a {TOKENIZER_FILE}. "
        f"PyTorch weights are not read. Name one such as {_EXAMPLES}."
    )
