"""Follows an argument back through the user's source to where its value is written."""

from __future__ import annotations

import ast
import importlib.util
import linecache
import os
import sys
from functools import lru_cache
from typing import Any, Iterator, NamedTuple, Sequence

_CLOCK_READERS = {"now", "utcnow", "today", "yesterday", "tomorrow", "days_ago"}
_LIBRARIES = ("airflow", "pendulum", "dateutil", "pytz")
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_MOST_STEPS = 12


class Site(NamedTuple):
    """A line of the user's code that was running."""

    file: str
    line: int
    names: dict[str, Any]


class Origin(NamedTuple):
    file: str
    line: int
    reads_clock: bool


class _Value(NamedTuple):
    node: ast.AST
    site: Site
    callers: Sequence[Site]

    def to(self, node: ast.AST) -> _Value:
        return self._replace(node=node)


def origin_of(stack: Sequence[Site], path: Sequence[str]) -> Origin:
    """`path` is a keyword, then any keys inside it. Where the trail ends early, its last point is the answer."""
    value = None
    for depth, site in enumerate(stack):
        calls = (_Value(call, site, stack[depth + 1 :]) for call in _calls_at(site))
        value = next(filter(None, (_entry(call, path[0], _MOST_STEPS) for call in calls)), None)
        if value:
            break
    if value is None:
        return Origin(stack[0].file, stack[0].line, False)
    for key in path[1:]:
        entry = _entry(_followed(value, _MOST_STEPS), key, _MOST_STEPS)
        if entry is None:
            return Origin(value.site.file, getattr(value.node, "lineno", value.site.line), False)
        value = entry
    value = _followed(value, _MOST_STEPS)
    return Origin(value.site.file, getattr(value.node, "lineno", value.site.line), _reads_clock(value, _MOST_STEPS))


@lru_cache(maxsize=None)
def _parsed(file: str) -> ast.Module:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return ast.parse("")


def _tree(site: Site) -> ast.Module:
    # The module's loader is what can read a file inside a zip.
    linecache.lazycache(site.file, site.names)
    return _parsed(site.file)


def _around(node: ast.AST, line: int) -> Iterator[ast.AST]:
    """The nodes that span the line, outermost first."""
    for child in ast.iter_child_nodes(node):
        first = min(getattr(each, "lineno", line) for each in [child, *getattr(child, "decorator_list", ())])
        if first <= line <= (getattr(child, "end_lineno", None) or line):
            yield child
            yield from _around(child, line)


def _calls_at(site: Site) -> list[ast.Call]:
    nodes = list(_around(_tree(site), site.line))
    # A decorated function's code only knows the line of its first decorator.
    decorators = [
        decorator
        for node in nodes
        if isinstance(node, ast.FunctionDef) and site.line < node.lineno
        for decorator in node.decorator_list
    ]
    return [node for node in [*nodes, *decorators] if isinstance(node, ast.Call)]


def _entry(value: _Value, key: str, steps: int) -> _Value | None:
    """A key of a dict, or a keyword of a call; the last to be written wins."""
    node = value.node
    pairs: list[tuple[object, ast.AST]] = []
    if isinstance(node, ast.Dict):
        pairs = [(name and getattr(name, "value", ""), item) for name, item in zip(node.keys, node.values)]
    elif isinstance(node, ast.Call):
        copied = [*node.args[:1], getattr(node.func, "value", node.func)]
        pairs = [(None, each) for each in copied if _name(node.func) in ("dict", "copy", "deepcopy")]
        pairs += [(keyword.arg, keyword.value) for keyword in node.keywords]
    elif isinstance(node, ast.BinOp):
        pairs = [(None, node.left), (None, node.right)]
    for name, item in reversed(pairs):
        if name == key:
            return value.to(item)
        merged = _entry(_followed(value.to(item), steps), key, steps - 1) if name is None and steps else None
        if merged:
            return merged
    return None


def _followed(value: _Value, steps: int) -> _Value:
    following = _step(value, steps) if steps > 0 else None
    return _followed(following, steps - 1) if following else value


def _step(value: _Value, steps: int) -> _Value | None:
    node = value.node
    if isinstance(node, ast.Name):
        return _local(value, node) or _global(value.site, node.id, node.lineno)
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        site = _module_site(value.site.names.get(node.value.id))
        return site and _global(site, node.attr, sys.maxsize)
    if isinstance(node, ast.Subscript):
        index = next((each.value for each in ast.walk(node.slice) if isinstance(each, ast.Constant)), None)
        return _entry(_followed(value.to(node.value), steps - 1), str(index), steps - 1)
    if isinstance(node, ast.Call):
        function = _followed(value.to(node.func), steps - 1)
        if isinstance(function.node, ast.FunctionDef):
            results = [each.value for each in ast.walk(function.node) if isinstance(each, ast.Return) and each.value]
            caller = value.site._replace(line=node.lineno)
            return _Value(results[-1], function.site, [caller, *value.callers]) if results else None
    return None


def _local(value: _Value, name: ast.Name) -> _Value | None:
    functions = [node for node in _around(_tree(value.site), name.lineno) if isinstance(node, ast.FunctionDef)]
    for function in reversed([each for each in functions if each.lineno <= name.lineno]):
        assigned = _assigned(function, name.id, name.lineno)
        if assigned:
            return value.to(assigned)
        positional = [each.arg for each in function.args.args]
        if name.id not in positional + [each.arg for each in function.args.kwonlyargs]:
            continue
        for call in _calls_at(value.callers[0]) if value.callers else ():
            if _name(call.func) == function.name:
                outer = _Value(call, value.callers[0], value.callers[1:])
                given = dict(zip([each for each in positional if each not in ("self", "cls")], call.args))
                found = outer.to(given[name.id]) if name.id in given else _entry(outer, name.id, 1)
                if found:
                    return found
        defaults: dict[str, ast.AST | None] = dict(zip(reversed(positional), reversed(function.args.defaults)))
        defaults.update(zip((each.arg for each in function.args.kwonlyargs), function.args.kw_defaults))
        default = defaults.get(name.id)
        return value.to(default) if default else None
    return None


def _global(site: Site, name: str, line: int) -> _Value | None:
    tree = _tree(site)
    assigned = _assigned(tree, name, line) or _assigned(tree, name, sys.maxsize)
    if assigned:
        return _Value(assigned, site, ())
    for node in _statements(tree):
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if name == (alias.asname or alias.name) or alias.name == "*":
                relative = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
                other = _module_site(sys.modules.get(importlib.util.resolve_name(relative, site.names["__package__"])))
                wanted = name if alias.name == "*" else alias.name
                if other and wanted in other.names and other.file != site.file:
                    return _global(other, wanted, sys.maxsize)
    return None


def _statements(scope: ast.AST) -> Iterator[ast.AST]:
    """Those of the scope itself, not of functions and classes inside it."""
    for child in ast.iter_child_nodes(scope):
        if isinstance(child, (ast.stmt, ast.ExceptHandler)):
            yield child
            if not isinstance(child, (ast.FunctionDef, ast.ClassDef)):
                yield from _statements(child)


def _assigned(scope: ast.AST, name: str, before: int) -> ast.AST | None:
    found: ast.AST | None = None
    for node in _statements(scope):
        if isinstance(node, ast.FunctionDef) and node.name == name:
            found = node
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and (node.end_lineno or 0) < before:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                found = node.value
    return found


def _module_site(module: Any) -> Site | None:
    file = getattr(module, "__file__", None) if isinstance(module, type(sys)) else None
    if not file or module.__name__.partition(".")[0] in _LIBRARIES:
        return None
    return None if file.startswith(_STANDARD_LIBRARY) and "-packages" not in file else Site(file, 1, vars(module))


def _name(node: ast.AST) -> str | None:
    return getattr(node, "attr", None) or getattr(node, "id", None)


def _reads_clock(value: _Value, steps: int) -> bool:
    node = value.node
    if isinstance(node, ast.Call) and _name(node.func) in _CLOCK_READERS:
        return True
    # A function's body counts only where it is called, and a zone taken from the clock is not a date.
    if steps <= 0 or isinstance(node, (ast.FunctionDef, ast.Lambda)) or _name(node) in ("tzinfo", "timezone"):
        return False
    following = _step(value, steps)
    if following:
        return _reads_clock(following, steps - 1)
    return any(_reads_clock(value.to(child), steps - 1) for child in ast.iter_child_nodes(node))
