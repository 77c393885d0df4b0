"""Named regions, through the functions that include/gpucollect.h calls."""

import ctypes
import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Value = TypeVar("_Value")

# A preloaded collector is part of the process. Its calls are too short to give up the GIL for.
_process = ctypes.PyDLL(None)
_begin = getattr(_process, "gpucollect_v1_region_begin", None)
_end = getattr(_process, "gpucollect_v1_region_end", None)


class region:
    """Names a stretch of this thread's work, in a `with` statement or as a function's decorator.

    Regions nest. Without the collector, it does nothing.
    """

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in @gpucollect.region("solve")')
        self._name = name.encode(errors="backslashreplace")

    def __enter__(self) -> None:
        if _begin:
            _begin(self._name)

    def __exit__(self, *exception: object) -> None:
        if _end:
            _end()

    def __call__(self, function: Callable[_Parameters, _Value]) -> Callable[_Parameters, _Value]:
        import inspect

        suspending = inspect.iscoroutinefunction, inspect.isgeneratorfunction
        if any(test(function) for test in (*suspending, inspect.isasyncgenfunction)):
            raise TypeError(
                "a region would end before a coroutine or generator has started; "
                "use `with gpucollect.region(...)` inside it"
            )

        @functools.wraps(function)
        def within_region(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Value:
            with self:
                return function(*args, **kwargs)

        return within_region
