"""Turns a call into a request. The library checks every name and value."""

import os
from ctypes import byref, c_void_p

from ._errors import FileError, InvalidInput, PodplanWarning, exception_for
from ._native import HTML, PROGRAM, Failure, library, scalar
from ._result import Result


def _encode(value: object) -> bytes:
    if hasattr(value, "to_csv"):
        raise InvalidInput("a table is read from a file; save it with to_csv, and give its path")
    text = os.fsencode(value if isinstance(value, (str, bytes, os.PathLike)) else str(value))
    if b"\0" in text:
        raise InvalidInput(f"{value!r} holds a NUL character")
    return text


def _plain(value: object) -> object:
    """NumPy's numbers, truths and arrays, such as a DataFrame's cells, as Python's own."""
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def _spell(name: str, value: object) -> object:
    """Python's natural forms of a value, as the command line has them."""
    if isinstance(value, dict):
        return [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, (list, tuple)) and value:
        is_place = name == "dead" and all(isinstance(each, int) for each in value)
        if name in ("mesh", "torus", "topology"):
            return "x".join(map(str, value))
        if name in ("chip", "dense") or is_place:
            return ",".join(map(str, value))
        return [_spell(name, each) for each in value]
    return value


def _spell_truths(command: str, options: dict[str, object]) -> dict[str, object]:
    """False must turn an on|off option off, where it leaves a switch out."""
    if not any(isinstance(value, bool) for value in options.values()):
        return options
    from . import _tables

    toggles = _tables.toggles(PROGRAM, command)
    return {
        name: ("on" if value else "off") if name in toggles and isinstance(value, bool) else value
        for name, value in options.items()
    }


def _check_report_path(path: object) -> None:
    """Before the command runs, since that may write a file too."""
    if not isinstance(path, (str, os.PathLike)) or not str(path).lower().endswith(
        (".html", ".htm")
    ):
        raise InvalidInput(f"html takes the name of a .html file, not {path!r}; or use .to_html()")
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise FileError(f"cannot write {path}: it needs a folder that exists and can be written")


def _write_report(result: Result, path: object) -> None:
    failure = Failure()
    if library.pp_result_write(result._handle, HTML, _encode(path), byref(failure)):
        raise exception_for(failure)


def _fill(
    request: c_void_p, arguments: tuple[object, ...], options: dict[str, object], failure: Failure
) -> None:
    error = byref(failure)
    for argument in arguments:
        if argument is not None:
            library.pp_request_add_argument(request, _encode(argument), error)
    for name, given in options.items():
        value = _spell(name, given)
        if isinstance(value, (list, tuple)):
            for each in value:
                library.pp_request_append(request, _encode(name), _encode(each), error)
        elif value is not None and value is not False:
            library.pp_request_set(
                request, _encode(name), None if value is True else _encode(value), error
            )


class Command:
    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name

    def __get__(self, instance: object, owner: type | None = None) -> "Command":
        """With this, `help` takes it for a function, and shows its signature."""
        return self

    @property
    def __signature__(self) -> object:
        from . import _signature, _tables

        return _signature.signature(_tables.load(PROGRAM)[self.__name__], Result)

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        import subprocess

        return subprocess.check_output([PROGRAM, self.__name__, "--help"], text=True)

    def __repr__(self) -> str:
        return f"<podplan.{self.__name__}>"

    def __call__(self, *arguments: object, **options: object) -> Result:
        if not arguments and "model" in options:
            from . import _tables

            if _tables.load(PROGRAM)[self.__name__]["arguments"] == "MODEL":
                arguments = (options.pop("model"),)
        if arguments and callable(arguments[0]):
            from . import _own

            example = options.pop("example", None)
            if self.__name__ == "compare" and _own.is_a(arguments[0], "keras", "Layer"):
                options.setdefault("framework", "keras")
            with _own.saved(arguments[0], example) as path:
                return self._run((path, *arguments[1:]), options)
        if arguments and isinstance(arguments[0], dict):
            from ._config import saved

            with saved(arguments[0]) as path:
                return self._run((path, *arguments[1:]), options)
        return self._run(arguments, options)

    def _run(self, arguments: tuple[object, ...], options: dict[str, object]) -> Result:
        report_path = options.pop("html", None)
        if report_path is not None:
            _check_report_path(report_path)
        options.pop("json", None)  # Every result holds its JSON.
        options = {name: _plain(value) for name, value in options.items()}
        request, handle, failure = c_void_p(), c_void_p(), Failure()
        try:
            if not library.pp_request_create(
                self.__name__.encode(), byref(request), byref(failure)
            ):
                _fill(request, arguments, _spell_truths(self.__name__, options), failure)
            if not failure.status:
                library.pp_run(request, byref(handle), byref(failure))
        finally:
            library.pp_request_destroy(request)
        result = Result(handle.value) if handle.value else None
        if result is not None and report_path is not None:
            _write_report(result, report_path)
        if failure.status or result is None:
            raise exception_for(failure, result)
        for index in range(library.pp_result_length(handle, b"warnings")):
            import warnings

            message = str(scalar(result._handle, f"warnings.{index}"))
            warnings.warn(message, PodplanWarning, stacklevel=3)
        return result
