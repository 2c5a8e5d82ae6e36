"""Specializes and minifies the code that a Python export embeds. It is not meant for arbitrary programs."""

import ast
import builtins
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import Any

from autofs.export.identifiers import assign_local_names, assign_short_names

Bindings = Sequence[Mapping[str, Any]]
"""Each possible combination of the values of some variables."""

# An attribute that one of these has is not renamed, as its owner may be one of them.
_BUILTIN_ATTRIBUTES = frozenset(
    name for kind in (str, list, dict, set, array, re.Pattern, re.Match) for name in dir(kind)
)
_BLOCK_FIELDS = ("body", "orelse")
_STRING_OR_SPACE = re.compile(r"""(?P<string>'(?:\\.|[^'])*'|"(?:\\.|[^"])*")|(?<=\w) (?=\w)|(?P<space> )""")


def resolve_conditions(tree: ast.Module, bindings_by_scope: Mapping[str, Bindings]) -> None:
    """Remove the branches of `tree` that never run, given the bindings in each top-level class or function.

    The key for all other statements is "". A condition is resolved if it has the same truth under all the bindings.
    """
    statements: list[ast.stmt] = []
    for statement in tree.body:
        bindings = bindings_by_scope.get(getattr(statement, "name", ""))
        result = _ConditionResolver(bindings).visit(statement) if bindings else statement
        statements += result if isinstance(result, list) else [result]
    tree.body = statements


class _ConditionResolver(ast.NodeTransformer):
    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings

    def visit_If(self, node: ast.If | ast.IfExp) -> Any:
        self.generic_visit(node)
        truth = self._evaluate(node.test)
        if truth is None:
            return node
        return node.body if truth else node.orelse

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        return self.visit_If(node)

    def visit_For(self, node: ast.For) -> Any:
        self.generic_visit(node)
        return [] if self._evaluate(node.iter) is False else node

    def _evaluate(self, expression: ast.expr) -> bool | None:
        """Return the truth of `expression`, or None if it depends on other variables or differs among bindings."""
        code = compile(ast.Expression(expression), "<condition>", "eval")
        # Without built-in names, evaluation stops at the first name that is not bound.
        with suppress(NameError):
            truths = {bool(eval(code, {"__builtins__": {}, **variables})) for variables in self._bindings}
            if len(truths) == 1:
                return truths.pop()
        return None


def minify_module(source: str, public_names: Collection[str], shortens_names: bool = True) -> str:
    """Return `source` without comments, annotations, spare white space and what `public_names` do not reference."""
    tree = ast.parse(source)
    _remove_annotations(tree)
    _merge_imports(tree)
    while _remove_unused_statements(tree, public_names):
        pass
    if shortens_names:
        _inline_constants(tree)
        _remove_unused_statements(tree, public_names)
        _alias_builtins(tree)
        _shorten_attributes(tree)
        _shorten_variables(tree, public_names)
    return "\n".join(_format_block(tree.body, depth=0))


def _remove_annotations(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.ClassDef):
            node.bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        elif isinstance(node, ast.Call):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "strict"]
    for block in _iter_blocks(tree):
        for index, statement in enumerate(block):
            if isinstance(statement, ast.AnnAssign) and statement.value:
                block[index] = ast.Assign([statement.target], statement.value, lineno=statement.lineno)


def _merge_imports(tree: ast.Module) -> None:
    """Replace the imports of `tree` with one `import` statement, and one `from` statement for each module."""
    aliases_by_module: dict[str | None, dict[str, ast.alias]] = {}
    other_statements = []
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            aliases = aliases_by_module.setdefault(getattr(statement, "module", None), {})
            aliases.update((alias.name, alias) for alias in statement.names)
        else:
            other_statements.append(statement)
    imports = [
        ast.ImportFrom(module, list(aliases.values()), 0) if module else ast.Import(list(aliases.values()))
        for module, aliases in aliases_by_module.items()
    ]
    tree.body = [*imports, *other_statements]


def _iter_blocks(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    blocks = (getattr(node, field, None) for node in ast.walk(tree) for field in _BLOCK_FIELDS)
    return (block for block in blocks if isinstance(block, list))


def _get_name(node: ast.AST) -> str | None:
    """Return the variable or attribute that `node` denotes. An attribute's name gets a leading dot."""
    if isinstance(node, ast.Attribute):
        return f".{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _remove_unused_statements(tree: ast.Module, public_names: Collection[str]) -> bool:
    """Remove docstrings, code after `return`, and unreferenced definitions. Return whether any were removed."""
    nodes = list(ast.walk(tree))
    used_names = {_get_name(node) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load)}
    used_names.update(_get_name(node.target) for node in nodes if isinstance(node, ast.AugAssign))
    used_names.update(public_names, (f".{name}" for name in public_names), [None])
    methods = {method for node in nodes if isinstance(node, ast.ClassDef) for method in node.body}

    def is_used(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            statement.names = [alias for alias in statement.names if (alias.asname or alias.name) in used_names]
            return bool(statement.names)
        if statement in methods:
            name = getattr(statement, "name", "__")
            return not _is_docstring(statement) and (name.startswith("__") or {name, f".{name}"} & used_names != set())
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return statement.name in used_names
        if isinstance(statement, ast.Assign):
            return any(_get_name(target) in used_names for target in statement.targets)
        return not _is_docstring(statement)

    has_changed = False
    for block in list(_iter_blocks(tree)):
        stop = next((index + 1 for index, node in enumerate(block) if isinstance(node, ast.Return)), len(block))
        used_statements = list(filter(is_used, block[:stop]))
        has_changed |= len(used_statements) < len(block)
        block[:] = used_statements
    return has_changed


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _inline_constants(tree: ast.Module) -> None:
    """Replace each module constant that is a literal, and is read once, with its value."""
    nodes = list(ast.walk(tree))
    name_counts = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    assignments = (node for node in tree.body if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant))
    values = {ast.unparse(node.targets[0]): node.value for node in assignments}

    class Inliner(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            is_only_read = isinstance(node.ctx, ast.Load) and name_counts[node.id] == 2
            return values.get(node.id, node) if is_only_read else node

    Inliner().visit(tree)


def _alias_builtins(tree: ast.Module) -> None:
    """Make each built-in name that is read often enough a variable of the module, so that it can be shortened."""
    bound_names = set(_iter_bound_names(tree))
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id not in bound_names]
    counts = Counter(node.id for node in nodes if hasattr(builtins, node.id))
    aliases = {name: f"{name}_alias" for name, count in counts.items() if (count - 1) * (len(name) - 2) > len("AA=;AA")}
    _rename_nodes(nodes, aliases)
    tree.body[:0] = ast.parse("\n".join(f"{alias} = {name}" for name, alias in aliases.items())).body


def _shorten_attributes(tree: ast.Module) -> None:
    nodes = list(ast.walk(tree))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    classes = (node for node in nodes if isinstance(node, ast.ClassDef))
    methods = [node for definition in classes for node in definition.body if isinstance(node, ast.FunctionDef)]
    own_names = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)} | {node.name for node in methods}
    own_names = {name for name in own_names - _BUILTIN_ATTRIBUTES if not name.startswith("__")}
    short_names = assign_short_names(node.attr for node in attributes if node.attr in own_names)
    for attribute in attributes:
        attribute.attr = short_names.get(attribute.attr, attribute.attr)
    for method in methods:
        method.name = short_names.get(method.name, method.name)


def _shorten_variables(tree: ast.Module, public_names: Collection[str]) -> None:
    """Rename the module's variables, and then each function's own, around those of the module that it uses."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    methods = [node for definition in classes for node in definition.body if isinstance(node, ast.FunctionDef)]
    module_statements = [node for node in tree.body if node not in functions and node not in classes]
    global_names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    global_names.update(name for statement in module_statements for name in _iter_bound_names(statement))
    global_names -= set(public_names)
    counts = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in global_names)
    short_global_names = assign_short_names([*counts.elements(), *sorted(global_names)])

    local_nodes = set()
    for function in (*functions, *methods):
        nodes = [node for node in ast.walk(function) if node is not function]
        bound_names = {name for node in (function.args, *function.body) for name in _iter_bound_names(node)}
        visible_globals = {name: short for name, short in short_global_names.items() if name not in bound_names}
        occurrences = [name for name in map(_get_identifier, nodes) if name in bound_names or name in visible_globals]
        short_names = assign_local_names(occurrences, visible_globals)
        if function.name in public_names:
            short_names |= {argument.arg: argument.arg for argument in function.args.args}
        _rename_nodes(nodes, short_names)
        local_nodes.update(nodes)
    _rename_nodes(
        [node for node in ast.walk(tree) if node not in local_nodes and node not in methods], short_global_names
    )


def _get_identifier(node: ast.AST) -> str:
    return str(getattr(node, _get_identifier_field(node), ""))


def _get_identifier_field(node: ast.AST) -> str:
    return {ast.Name: "id", ast.arg: "arg", ast.FunctionDef: "name", ast.ClassDef: "name"}.get(type(node), "")


def _iter_bound_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if _get_identifier_field(node) and not isinstance(getattr(node, "ctx", None), ast.Load):
            yield _get_identifier(node)


def _rename_nodes(nodes: Sequence[ast.AST], short_names: Mapping[str, str]) -> None:
    for node in nodes:
        if _get_identifier(node) in short_names:
            setattr(node, _get_identifier_field(node), short_names[_get_identifier(node)])


def _format_block(block: list[ast.stmt], depth: int) -> list[str]:
    """Return the lines of `block`, indented by `depth` spaces, with consecutive simple statements on one line."""
    lines: list[str] = []
    can_join = False
    for statement in block or [ast.Pass()]:
        is_simple = not hasattr(statement, "body")
        if not is_simple:
            lines += _format_compound_statement(statement, depth)
        elif can_join:
            lines[-1] += f";{_format_code(statement)}"
        else:
            lines.append(" " * depth + _format_code(statement))
        can_join = is_simple
    return lines


def _format_compound_statement(statement: Any, depth: int) -> list[str]:
    header_only = copy(statement)
    header_only.body = [ast.Pass()]
    header_only.orelse = []
    header_only.handlers = []
    lines = _format_clause(_format_code(header_only).rpartition("\n")[0], statement.body, depth)
    for handler in getattr(statement, "handlers", ()):
        lines += _format_compound_statement(handler, depth)
    alternative = getattr(statement, "orelse", [])
    if isinstance(statement, ast.If) and list(map(type, alternative)) == [ast.If]:
        first_line, *other_lines = _format_compound_statement(alternative[0], depth)
        lines += [first_line.replace("if", "elif", 1), *other_lines]
    elif alternative:
        lines += _format_clause("else:", alternative, depth)
    return lines


def _format_clause(header: str, body: list[ast.stmt], depth: int) -> list[str]:
    body_lines = _format_block(body, depth + 1)
    if any(hasattr(statement, "body") for statement in body):
        return [" " * depth + header, *body_lines]
    return [" " * depth + header + body_lines[0].lstrip()]


def _format_code(statement: ast.stmt) -> str:
    """Return `statement` without the spaces that separate no two words."""
    code = ast.unparse(statement).strip()
    if isinstance(statement, ast.Return) and isinstance(statement.value, ast.Tuple) and statement.value.elts:
        code = f"return {ast.unparse(statement.value)[1:-1]}"
    code = code.removesuffix(" None") if code == "return None" else code
    return _STRING_OR_SPACE.sub(lambda match: "" if match["space"] else match[0], code)
