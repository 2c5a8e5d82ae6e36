"""Numba compilation, cached on disk if a cache directory is writable."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from autofs.utils.clock import COMPILATION_TIMER

# Reassociation lets loops vectorize. NaN and infinity keep their IEEE semantics.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


def jit_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function`, and import Numba, on its first call from Python.

    A kernel takes bare arrays and numbers, which its caller has checked. It may call `jit_inline` functions.
    """

    @cache
    def get_dispatcher() -> Callable[..., Any]:
        import numba

        _measure_numba_compilation()
        try:
            return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
        except RuntimeError:  # neither the install nor the user's cache directory is writable
            return numba.njit(nogil=True, **_OPTIONS)(function)

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        return get_dispatcher()(*arguments)

    return call_kernel


def jit_inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a `function` that only kernels call. This imports Numba, so use it only in lazily imported modules."""
    import numba

    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    # Without Numba's runtime it cannot allocate, but skips reference counting, which dominates on short rows.
    options["_nrt"] = False
    return numba.njit(**options)(function)


@cache
def _measure_numba_compilation() -> None:
    """Record each compilation in COMPILATION_TIMER. Loading a cached kernel emits no such event."""
    from numba.core import event

    class CompilationListener(event.Listener):
        def on_start(self, event: event.Event) -> None:
            COMPILATION_TIMER.record_event(1)

        def on_end(self, event: event.Event) -> None:
            COMPILATION_TIMER.record_event(-1)

    event.register("numba:compile", CompilationListener())
