"""Defines the values that expressions work with. Numbers compute as numbers, and print as they were typed."""

import math
from collections.abc import Callable, Iterable
from collections.abc import Mapping as Map
from typing import Any

from traingen.base import limits
from traingen.base.nodes import Scalar
from traingen.base.words import suggest
from traingen.language.syntax.values import typed

_LATE_NAMES = ("hosts", "role", "index")


class ExpressionError(Exception):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class UnknownKeyError(ExpressionError):
    """A failed lookup, which the `default` filter and the `defined` test catch."""


class LimitError(ExpressionError):
    pass


class Meter:
    """Counts the cost of one run's expressions, and raises LimitError when it is too high."""

    def __init__(self) -> None:
        self._values = 0
        self._characters = 0

    def handle(self, value: Any) -> Any:
        """Count a value that is looked up or computed along the way, and return it."""
        size = len(value) if isinstance(value, str | list) else 0
        self._values += 1 + (size // limits.CHARACTERS_PER_VALUE if isinstance(value, str) else size)
        if self._values > limits.EXPRESSION_VALUES:
            raise LimitError(f"a job's expressions work through more than {limits.EXPRESSION_VALUES:,} values")
        return value

    def give(self, text: str) -> str:
        self._characters += len(text)
        if self._characters > limits.EXPRESSION_RESULT_CHARACTERS:
            raise LimitError(f"a job's expressions give more than {limits.EXPRESSION_RESULT_CHARACTERS:,} characters")
        return text


class _TypedInt(int):
    text: str


class _TypedFloat(float):
    text: str


class Names:
    """A map whose members are converted when they are looked up. Expressions can reach only its keys."""

    def __init__(self, name: str, members: Map[str, Any], convert: Callable[[Any, str], Any]) -> None:
        self.name = name
        self.members = members
        self._convert = convert

    def get(self, key: str) -> Any:
        if key in self.members:
            return self._convert(self.members[key], f"{self.name}.{key}" if self.name else key)
        if self.name:
            dashed = next((name for name in self.members if name.startswith(f"{key}-")), None)
            hint = dashed and f"a `-` subtracts, so write `{self.name}['{dashed}']`"
            raise UnknownKeyError(f"`{self.name}` has no `{key}`", hint or suggest(key, self.members, "keys"))
        if key in _LATE_NAMES:
            raise ExpressionError(f"`{key}` is known only in `env`, `args`, `launcherArgs` and `command`")
        raise ExpressionError(f"there is no `{key}` in expressions here", suggest(key, self.members, "names"))

    def follow(self, keys: Iterable[str]) -> Any:
        value: Any = self
        for key in keys:
            if not isinstance(value, Names):
                raise ExpressionError(f"`{key}` is looked up in something that is not a map")
            value = value.get(key)
        return value


def from_scalar(node: Scalar) -> Any:
    value = typed(node)
    if type(value) not in (int, float):
        return value
    number = _TypedInt(value) if type(value) is int else _TypedFloat(value)
    number.text = node.text
    return number


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, _TypedInt | _TypedFloat):
        return value.text
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.15g}"  # without the noise of binary fractions, and 8 / 2 as `4`
    if isinstance(value, Names):
        raise ExpressionError(f"`{value.name}` is a map, and an expression must give one value", "pick one of its keys")
    if isinstance(value, list):
        raise ExpressionError("this is a list, and an expression must give one value", "use `| join(',')`, or an index")
    raise ExpressionError("the expression gives no value")
