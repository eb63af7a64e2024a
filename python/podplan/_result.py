"""Answers, with an attribute for each key of the command's JSON."""

from __future__ import annotations

from . import _native

TYPE_CHECKING = False  # Importing typing would take longer than an estimate.
if TYPE_CHECKING:
    from collections.abc import Iterator, KeysView
    from typing import Any


def frame(rows: list[Any]) -> Any:
    import pandas

    return pandas.json_normalize(rows)


def rows_of(values: Record) -> list[Any]:
    """What an answer lists, or else the answer itself as one row."""
    lists = (values.get(key) for key in ("plans", "chips", "models"))
    return next((each for each in lists if isinstance(each, list)), [values])


class Record(dict[str, "Any"]):
    """A JSON object whose keys are attributes too."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"no key {key!r}; the keys are {', '.join(self)}")
        return self[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Result:
    """What a command answers. It prints as in a terminal, and shows its report in a notebook."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self._values: Record | None = None
        self._destroy = _native.library.pp_result_destroy  # Modules may go first at exit.

    def __del__(self) -> None:
        self._destroy(self._handle)

    def to_dict(self) -> Record:
        """All that `--json` prints."""
        if self._values is None:
            import json

            self._values = json.loads(
                _native.render(self._handle, _native.JSON), object_hook=Record
            )
        return self._values

    def to_pandas(self, key: str | None = None) -> Any:
        """The list under `key` as a DataFrame. Without one, the plans, chips or models that the
        answer lists, or else one row."""
        rows = self.to_dict()[key] if key else rows_of(self.to_dict())
        return frame(rows if isinstance(rows, list) else [rows])

    def to_html(self) -> str:
        """The document that `--html` writes."""
        return _native.render(self._handle, _native.HTML)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        value = _native.scalar(self._handle, key)  # A sweep then parses no JSON.
        return self.to_dict().__getattr__(key) if value is None else value

    def __getitem__(self, key: str) -> Any:
        value = _native.scalar(self._handle, key) if str(key).isidentifier() else None
        return self.to_dict()[key] if value is None else value

    def keys(self) -> KeysView[str]:
        """The JSON's keys. With them `dict(result)` works."""
        return self.to_dict().keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.to_dict()]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or a pickle, is a Record: the values without the report."""
        return Record, (dict(self.to_dict()),)

    def __repr__(self) -> str:
        return _native.render(self._handle, _native.TEXT)

    def _repr_html_(self) -> str:
        import html

        style = "width:100%;height:36rem;border:0;resize:vertical"
        page = html.escape(self.to_html())
        return (
            f'<iframe title=podplan sandbox=allow-scripts style={style} srcdoc="{page}"></iframe>'
        )
