"""Evaluates a Jinja2 expression by walking its syntax tree.

Jinja2 only parses. Nothing is compiled to Python, no attribute is read and nothing can be called, so the sandbox is the
short list of nodes, filters and tests below; and each step's result is bounded, so the cost is too.
"""

import json
import operator
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.parser import Parser

from traingen.base import limits
from traingen.base.words import suggest
from traingen.language.terms import ExpressionError, LimitError, Meter, Names, UnknownKeyError, as_text

_ENVIRONMENT = Environment()
_LARGEST_NUMBER = 10**100
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lteq": operator.le,
    "gt": operator.gt,
    "gteq": operator.ge,
    "in": lambda item, group: item in _members(group),
    "notin": lambda item, group: item not in _members(group),
}


def _members(value: Any) -> Any:
    return value.members if isinstance(value, Names) else value


def _check_length(size: int) -> None:
    if size > limits.EXPRESSION_RESULT_CHARACTERS:
        raise LimitError(f"an expression gives more than {limits.EXPRESSION_RESULT_CHARACTERS:,} characters")


def _texts(items: Any, extra_each: int = 0) -> list[str]:
    if not isinstance(items, list):
        raise ExpressionError("this filter takes a list")
    texts = [as_text(item) for item in items]
    _check_length(sum(map(len, texts)) + (extra_each + 1) * len(texts))
    return texts


def _replace(value: Any, old: Any, new: Any) -> str:
    text, old, new = as_text(value), as_text(old), as_text(new)
    _check_length(len(text) + text.count(old) * len(new))
    return text.replace(old, new)


def _to_json(value: Any) -> str:
    """Encode a value piece by piece under the size limit, because a list can hold one large value many times."""
    pieces: list[str] = []
    size = 0
    encoder = json.JSONEncoder(default=lambda names: {key: names.get(key) for key in names.members})
    for piece in encoder.iterencode(value):
        size += len(piece)
        _check_length(size)
        pieces.append(piece)
    return "".join(pieces)


FILTERS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "default": lambda value, _: value,
    "first": lambda items: items[0],
    "float": float,
    "int": lambda value: int(float(value)) if isinstance(value, str) and not value.isdigit() else int(value),
    "join": lambda items, separator="": as_text(separator).join(_texts(items, len(as_text(separator)))),
    "last": lambda items: items[-1],
    "length": lambda value: len(_members(value)),
    "lower": lambda value: as_text(value).lower(),
    "max": lambda items: max(items),
    "min": lambda items: min(items),
    "replace": _replace,
    "round": lambda value, digits=0: round(float(value), digits),
    "string": as_text,
    "suffix": lambda items, end: [text + as_text(end) for text in _texts(items, len(as_text(end)))],
    "tojson": _to_json,
    "trim": lambda value: as_text(value).strip(),
    "upper": lambda value: as_text(value).upper(),
}


def evaluate(expression: str, names: Names, meter: Meter) -> Any:
    """Return the value of an expression. Raise ExpressionError if it is invalid or exceeds a limit."""
    try:
        return _evaluate(_parse(expression), names, meter)
    except TemplateSyntaxError as error:
        raise ExpressionError(f"`{expression}` is not a valid expression: {error.message}") from None
    except RecursionError:
        raise LimitError("an expression is nested too deep") from None
    except ZeroDivisionError:
        raise ExpressionError(f"`{expression}` divides by zero") from None
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise ExpressionError(f"`{expression}` gives an operator or a filter a value that it cannot take") from None


@lru_cache(maxsize=1024)
def _parse(expression: str) -> nodes.Expr:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about an escape such as `\d`, which stays as it is
        parser = Parser(_ENVIRONMENT, expression, state="variable")
        tree = parser.parse_expression()
    if not parser.stream.eos:
        parser.fail(f"unexpected `{parser.stream.current.value}`")
    return tree


def _evaluate(node: nodes.Node, names: Names, meter: Meter) -> Any:
    def value(child: nodes.Node) -> Any:
        return meter.handle(_evaluate(child, names, meter))

    match node:
        case nodes.Const():
            return node.value
        case nodes.Name():
            return names.get(node.name)
        case nodes.Getattr():
            return _look_up(value(node.node), node.attr)
        case nodes.Getitem(arg=nodes.Slice() as part):
            return value(node.node)[slice(*(end and value(end) for end in (part.start, part.stop, part.step)))]
        case nodes.Getitem():
            return _look_up(value(node.node), value(node.arg))
        case nodes.List() | nodes.Tuple():
            return [value(item) for item in node.items]
        case nodes.Concat():
            return "".join(_texts([value(part) for part in node.nodes]))
        case nodes.And():
            return value(node.left) and value(node.right)
        case nodes.Or():
            return value(node.left) or value(node.right)
        case nodes.Not():
            return not value(node.node)
        case nodes.Neg() | nodes.Pos():
            return _calculate(node.operator, 0, value(node.node))
        case nodes.BinExpr():
            return _calculate(node.operator, value(node.left), value(node.right))
        case nodes.Compare():
            sides = [value(node.expr), *(value(operand.expr) for operand in node.ops)]
            return all(_COMPARISONS[operand.op](*sides[i : i + 2]) for i, operand in enumerate(node.ops))
        case nodes.CondExpr():
            return value(node.expr1) if value(node.test) else value(node.expr2) if node.expr2 else ""
        case nodes.Test(name="defined"):
            return _is_defined(node.node, value)
        case nodes.Filter():
            return _filter(node, value)
    what = "call anything" if isinstance(node, nodes.Call) else "use this syntax"
    raise ExpressionError(f"an expression cannot {what}", "it may look up keys, calculate, compare and use filters")


def _look_up(container: Any, key: Any) -> Any:
    if isinstance(container, Names):
        return container.get(as_text(key))
    if not isinstance(container, list) or not isinstance(key, int):
        raise ExpressionError(f"`{as_text(key)}` is looked up in something that is not a map")
    if not -len(container) <= key < len(container):
        raise UnknownKeyError(f"a list of {len(container)} has no item {key}")
    return container[key]


def _calculate(sign: str, left: Any, right: Any) -> Any:
    if sign == "+" and isinstance(left, list) and isinstance(right, list):
        _check_length(len(left) + len(right))
        return left + right
    if sign == "+" and isinstance(left, str) and isinstance(right, str):
        return "".join(_texts([left, right]))
    if not (isinstance(left, int | float) and isinstance(right, int | float)):
        raise ExpressionError(f"`{sign}` takes numbers", "`~` joins text, and `| int` makes a number of it")
    if max(abs(left), abs(right)) > _LARGEST_NUMBER or (sign == "**" and abs(right) > 1000):
        raise LimitError("a number in an expression is too large")
    result = _ARITHMETIC[sign](left, right)
    if abs(result) > _LARGEST_NUMBER:
        raise LimitError("a number in an expression is too large")
    return result


def _is_defined(node: nodes.Node, value: Callable[[nodes.Node], Any]) -> bool:
    try:
        value(node)
    except UnknownKeyError:
        return False
    return True


def _filter(node: nodes.Filter, value: Callable[[nodes.Node], Any]) -> Any:
    if node.name not in FILTERS:
        raise ExpressionError(f"there is no filter `{node.name}`", suggest(node.name, FILTERS, "filters"))
    if node.kwargs or node.dyn_args or node.dyn_kwargs or node.node is None:
        raise ExpressionError(f"`{node.name}` takes its arguments by position")
    arguments = [value(argument) for argument in node.args]
    try:
        subject = value(node.node)
    except UnknownKeyError:
        if node.name != "default":
            raise
        return arguments[0]
    return FILTERS[node.name](subject, *arguments)
