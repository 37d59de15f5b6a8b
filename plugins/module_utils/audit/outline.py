"""What a source file imports, where it uses each imported name, and what it takes from other modules."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from typing import Iterable, Iterator, Union

from ..process import Json

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

STAR = "*"
# Stands for a name that is only known when the code runs.
ANY_NAME = "?"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_MARKED = re.compile(rb"#.*(F401|unused-import|side.effect)", re.IGNORECASE)
_HARMLESS_CALLS = {"sleep", "print", "debug", "info", "warning", "getLogger"}
_HARMLESS_DECORATORS = re.compile(r"task|task_group|dataclass|cache|lru_cache|(async)?contextmanager|retry|wraps")


def outline(tree: ast.Module, source: bytes) -> Json:
    imports = list(_imports(tree, source.splitlines()))
    functions = sorted((node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)), key=_position)
    uses = _Uses(tree, {each["name"] for each in imports}, functions)
    definitions: dict[str, set[str]] = defaultdict(set)
    for statement in tree.body:
        if not isinstance(statement, _IMPORTS):
            # Under "" go the statements that define nothing, which every importer runs.
            for name in _defined_by(statement) or [""]:
                definitions[name].update(names_in(statement))
    return {
        "imports": imports,
        "functions": [
            {"name": node.name, "line": min(each.lineno for each in [node, *node.decorator_list])} for node in functions
        ],
        "used_in": {name: sorted(numbers) for name, numbers in uses.functions.items()},
        "needed": uses.needed,
        "pinned": uses.pinned,
        "definitions": {name: sorted(names) for name, names in definitions.items()},
        "side_effect_line": next(_side_effects(tree.body), None),
    }


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def taken_from_modules(tree: ast.Module, package: str) -> dict[str, set[str]]:
    """Names by the last part of their module's name, which errs on the safe side however sys.path is arranged."""
    taken: dict[str, set[str]] = defaultdict(set)
    stems: dict[str, str] = {}
    nodes = list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, _IMPORTS):
            stems.update((alias.asname or alias.name, alias.name.rpartition(".")[2]) for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            taken[(node.module or package).rpartition(".")[2]].update(alias.name for alias in node.names)
    for node in nodes:
        if isinstance(node, ast.Attribute):
            owner = _last_name(node.value)
            taken[stems.get(owner, owner)].add(node.attr)
        elif isinstance(node, ast.Call) and _last_name(node.func) in ("getattr", "vars", "getmembers") and node.args:
            owner = _last_name(node.args[0])
            taken[stems.get(owner, owner)].add(ANY_NAME)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"\w+([.:]\w+)+", str(node.value)):
            parts = re.split("[.:]", str(node.value))  # as for mock.patch and import_string
            for stem, name in zip(parts, parts[1:]):
                taken[stem].add(name)
    return taken


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _position(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _last_name(node: ast.AST) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope."""
    for node in nodes:
        yield node
        if not isinstance(node, (*_DEFINITIONS, ast.Lambda, ast.comprehension)):
            yield from _own_nodes(ast.iter_child_nodes(node))


def _imports(tree: ast.Module, lines: list[bytes]) -> Iterator[Json]:
    unconditional = [node for node in tree.body if isinstance(node, _IMPORTS)]
    for node in _own_nodes(tree.body):
        if isinstance(node, _IMPORTS):
            origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else None
            for index, alias in enumerate(node.names):
                yield {
                    "name": bound_name(alias),
                    "module": origin or alias.name,
                    "member": origin and alias.name,
                    "binds": f"{origin}:{alias.name if alias.asname else bound_name(alias)}",
                    "line": node.lineno,
                    "last_line": node.end_lineno,
                    "statement": unconditional.index(node) if node in unconditional else None,
                    "alias": index,
                    "marked": any(map(_MARKED.search, lines[node.lineno - 1 : node.end_lineno])),
                }


def _bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [] if isinstance(node.ctx, ast.Load) else [node.id]
    if isinstance(node, ast.alias):
        return [bound_name(node)]
    if isinstance(node, ast.arg):
        return [node.arg]
    # Definitions, `except ... as name` and the captures of match statements.
    name = getattr(node, "name", None) or getattr(node, "rest", None)
    return [name] if isinstance(name, str) else []


def _defined_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (*_DEFINITIONS, ast.Assign, ast.AnnAssign)):
        return [name for node in _own_nodes([statement]) for name in _bound_by(node)]
    return []


def _side_effects(body: list[ast.stmt]) -> Iterator[int]:
    """Lines at which importing the module may change something outside it."""
    for node in _own_nodes(node for node in body if not _is_main_guard(node)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if _last_name(node.value.func) not in _HARMLESS_CALLS:
                yield node.lineno
        elif isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
            yield node.lineno
        elif isinstance(node, _DEFINITIONS):
            for decorator in node.decorator_list:
                named = getattr(decorator, "func", decorator)
                if not any(_HARMLESS_DECORATORS.fullmatch(_last_name(part)) for part in ast.walk(named)):
                    yield decorator.lineno


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in names_in(node.test)


class _Uses:
    """Sorts the uses of imported names into those inside a function's body and those that tie a name to the top."""

    def __init__(self, tree: ast.Module, names: set[str], functions: list[Function]) -> None:
        self.functions: dict[str, set[int]] = defaultdict(set)
        self.needed: dict[str, str] = {}  # importing the file evaluates the name
        self.pinned: dict[str, str] = {}  # it does not, but moving is unsafe
        self._numbers = {node: number for number, node in enumerate(functions)}
        self._names = names
        self._visit(tree.body, names, None, "top-level code")

    def _visit(self, nodes: Iterable[ast.AST | None], names: set[str], function: int | None, user: str) -> None:
        for node in filter(None, nodes):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._use(node, names, function, user)
                continue
            self._pin_rebound(node, names, function)
            if isinstance(node, _FUNCTIONS):
                self._visit_function(node, names, function)
            elif isinstance(node, ast.AnnAssign):
                self._annotations([node.annotation], names)
                self._visit([node.target, node.value], names, function, user)
            elif isinstance(node, ast.Lambda) and function is None:
                self._visit([node.args], names, None, "a default")
                self._pin(names & names_in(node.body), f"a lambda on line {node.lineno} uses it")
            elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) and _is_globals(node.value):
                self._visit([node.slice], names, function, user)  # globals()[dag_id] = dag
            elif isinstance(node, ast.Assign) and "__all__" in _defined_by(node):
                self._pin(names & _words_in_strings(node), "__all__ exports it")
            else:
                self._visit(ast.iter_child_nodes(node), names, function, user)

    def _visit_function(self, node: Function, names: set[str], outer: int | None) -> None:
        arguments = [each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]
        self._visit(node.decorator_list, names, outer, "a decorator")
        self._visit([*node.args.defaults, *node.args.kw_defaults], names, outer, "a default")
        self._annotations([node.returns, *(each.annotation for each in arguments)], names)
        self._annotations(getattr(node, "type_params", ()), names)
        own = {name for each in [*arguments, *_own_nodes(node.body)] for name in _bound_by(each)}
        self._visit(node.body, names - own, self._numbers[node], "")

    def _use(self, node: ast.Name, names: set[str], function: int | None, user: str) -> None:
        if node.id in ("eval", "exec", "globals", "locals") or (node.id == "vars" and function is None):
            self._pin(self._names, f"{node.id}() on line {node.lineno} may look it up")
        elif node.id in names and function is None:
            self.needed.setdefault(node.id, f"{user} on line {node.lineno} uses it")
        elif node.id in names and function is not None:
            self.functions[node.id].add(function)

    def _annotations(self, nodes: Iterable[ast.expr | None], names: set[str]) -> None:
        # Even a quoted one: TaskFlow and pydantic look its names up among the module's globals.
        for node in filter(None, nodes):
            for name in names & (names_in(node) | _words_in_strings(node)):
                self.needed.setdefault(name, f"an annotation on line {node.lineno} uses it")

    def _pin_rebound(self, node: ast.AST, names: set[str], function: int | None) -> None:
        if isinstance(node, ast.Global):
            self._pin(self._names & set(node.names), f"line {node.lineno} declares it global")
        elif function is not None or not isinstance(node, ast.alias):
            self._pin(names.intersection(_bound_by(node)), "the file binds the same name again")

    def _pin(self, names: set[str], reason: str) -> None:
        for name in names:
            self.pinned.setdefault(name, reason)


def _is_globals(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and _last_name(node.func) == "globals"


def _words_in_strings(tree: ast.AST) -> set[str]:
    strings = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {word for text in strings for word in re.findall(r"\w+", text)}
