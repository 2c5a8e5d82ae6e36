"""A transformer sentence encoder in ONNX, with the pooling and truncation of its Sentence Transformers files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from autofs.features.embeddings.encoder import (
    MODEL_CONFIG_FILE,
    POOLING_CONFIG_FILE,
    SENTENCE_CONFIG_FILE,
    TOKENIZER_CONFIG_FILE,
    TOKENIZER_FILE,
    read_config,
)

_DEFAULT_MAX_TOKENS = 512
_POOLED_OUTPUT = "sentence_embedding"
_TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")
_LOG_ERRORS_ONLY = 3
# Each maps the vectors of one text's tokens, of shape (tokens, dimensions), to one vector.
_POOLING_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda vectors: vectors[0],
    "max": lambda vectors: vectors.max(axis=0),
    "mean": lambda vectors: vectors.mean(axis=0),
    "weightedmean": lambda vectors: np.average(vectors, axis=0, weights=np.arange(1, len(vectors) + 1)),
    "lasttoken": lambda vectors: vectors[-1],
}


class OnnxSentenceModel:
    """Encodes one text at a time, on the calling thread. Several threads may share it.

    A quantized graph scales its activations by their range over the batch, so in a batch a text's vector would
    depend on the other texts.
    """

    def __init__(self, directory: Path, weights_file: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_read_max_tokens(directory, self._tokenizer))
        self._pool = _POOLING_FUNCTIONS[_read_pooling_mode(directory)]
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _LOG_ERRORS_ONLY
        self._session = onnxruntime.InferenceSession(directory / weights_file, options, ["CPUExecutionProvider"])
        self._input_names = [node.name for node in self._session.get_inputs()]
        output_names = [node.name for node in self._session.get_outputs()]
        preferred_names = [name for name in (_POOLED_OUTPUT, *_TOKEN_OUTPUTS) if name in output_names]
        self._output_name = (preferred_names or output_names)[0]

    def encode(self, texts: list[str]) -> np.ndarray:
        return np.stack([self._encode_text(text) for text in texts])

    def _encode_text(self, text: str) -> np.ndarray:
        token_ids = np.array([self._tokenizer.encode(text).ids or [0]], np.int64)
        values = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
            "position_ids": np.arange(token_ids.size, dtype=np.int64)[None],
        }
        inputs = {name: value for name, value in values.items() if name in self._input_names}
        (batch_output,) = self._session.run([self._output_name], inputs)
        output = batch_output[0]
        return output if output.ndim == 1 else self._pool(output)


def _read_max_tokens(directory: Path, tokenizer: Tokenizer) -> int:
    """Return the sequence length of Sentence Transformers, or else the smallest limit that the other files state."""
    limits = [
        (tokenizer.truncation or {}).get("max_length"),
        read_config(directory / TOKENIZER_CONFIG_FILE).get("model_max_length"),
        read_config(directory / MODEL_CONFIG_FILE).get("max_position_embeddings"),
        _DEFAULT_MAX_TOKENS,
    ]
    return int(read_config(directory / SENTENCE_CONFIG_FILE).get("max_seq_length") or min(filter(None, limits)))


def _read_pooling_mode(directory: Path) -> str:
    """Return a key of _POOLING_FUNCTIONS. The file has either a name or flags such as `pooling_mode_cls_token`."""
    config = read_config(directory / POOLING_CONFIG_FILE)
    flags = [key.split("_")[2] for key, value in config.items() if key.startswith("pooling_mode_") and value]
    return config.get("pooling_mode") or next(iter(flags), "mean")
