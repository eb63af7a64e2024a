"""What `inspect.signature`, and so a notebook's completion, shows for a command."""

from inspect import Parameter, Signature

from . import _tables


def signature(table: _tables.Table, returns: type) -> Signature:
    parameters = [
        Parameter(
            each.name, Parameter.KEYWORD_ONLY, default=each.default, annotation=each.annotation
        )
        for each in _tables.keywords(table)
    ]
    if first := _tables.argument(table):
        repeats = table["most_arguments"] > 1
        kinds = {"MODEL": Parameter.POSITIONAL_OR_KEYWORD}
        kind = kinds.get(
            table["arguments"], Parameter.VAR_POSITIONAL if repeats else Parameter.POSITIONAL_ONLY
        )
        default = Parameter.empty if repeats or table["fewest_arguments"] else None
        parameters.insert(
            0, Parameter(first.name, kind, default=default, annotation=first.annotation)
        )
    return Signature(parameters, return_annotation=returns)
