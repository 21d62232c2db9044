"""Finds what a shipped Python file defines. The file is parsed and never imported, so rendering runs no user code."""

import ast
import warnings
from collections.abc import Collection, Iterator
from functools import lru_cache

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse_python(source: bytes) -> ast.Module | None:
    """Parse a file, or return None if this Python cannot."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=64)
def defined_names(source: bytes) -> dict[str, Function | None] | None:
    """Return a module's top-level names, with the definition of each one that is a plain function.

    Return None if they cannot be known: after `import *`, or for syntax that only the image's Python may know.
    """
    if (module := parse_python(source)) is None:
        return None
    try:
        statements = list(_module_level(module))
    except RecursionError:
        return None
    names: dict[str, Function | None] = {}
    for node in statements:
        if isinstance(node, Function):
            names[node.name] = None if node.decorator_list or node.name in names else node
        elif isinstance(node, ast.ClassDef):
            names[node.name] = None
        elif isinstance(node, ast.alias):
            names[node.asname or node.name] = None
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names[node.id] = None
    return None if "*" in names else names


def _module_level(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, Function | ast.ClassDef):
            yield from _module_level(child)


def keyword_problems(function: Function, given: Collection[str]) -> tuple[list[str], list[str], list[str]]:
    """Return the given keywords that are unknown, the required ones that are missing, and all valid ones."""
    signature = function.args
    positional = [argument.arg for argument in signature.args]
    taken = positional + [argument.arg for argument in signature.kwonlyargs]
    needed = positional[: max(0, len(positional) - len(signature.defaults))]
    needed += [arg.arg for arg, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if not default]
    unknown = [] if signature.kwarg else [name for name in given if name not in taken]
    return unknown, [name for name in needed if name not in given], taken
