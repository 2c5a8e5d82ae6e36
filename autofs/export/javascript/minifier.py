"""Specializes and minifies `runtime.js`. It handles only the syntax that that file uses."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from autofs.export.identifiers import assign_local_names, assign_short_names

_DIRECTIVE = re.compile(r"\s*// #(if|else|endif) ?(.*)")
# A regular expression literal is told from a division by the token before it.
_TOKEN = re.compile(
    r"""
    (?P<comment>//.*)
    | (?:(?<=[(!])|(?<=return[ ]))/(?:\\.|\[(?:\\.|[^\]])*\]|[^/\n])+/[a-z]*
    | "(?:\\.|[^"])*"
    | `[^`$]*(?:\$\{|`)
    | \}[ >]?`
    | [\w$]+ | => | \.\.\. | \S
    """,
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_RESERVED_NAMES = frozenset(
    """
    const else export false for if in let new null of return throw true
    Array ArrayBuffer NaN Object
    atob Float32Array Float64Array Int8Array Int32Array Map Math RegExp Set String TypeError
    ARRAYS CLASSES TERMS listMatchingTerms predict predictProba
    """.split()  # noqa: SIM905
)
_DECLARATION_KEYWORDS = ("const", "let")


def resolve_directives(source: str, features: Collection[str]) -> str:
    """Apply the comments `#if NAME [or NAME]`, `#if not NAME`, `#else` and `#endif`, where NAME is in `features`."""
    conditions: list[bool] = []
    lines = []
    for line in source.split("\n"):
        directive = _DIRECTIVE.fullmatch(line)
        if not directive:
            if all(conditions):
                lines.append(line)
        elif directive[1] == "if":
            words = directive[2].split()
            conditions.append(any(word in features for word in words) != (words[0] == "not"))
        elif directive[1] == "else":
            conditions[-1] = not conditions[-1]
        else:
            conditions.pop()
    return "\n".join(lines)


def minify(source: str) -> str:
    """Return `source` without comments, white space and unreferenced top-level constants, and with short names."""
    tokens = [match[0] for match in _TOKEN.finditer(source) if not match["comment"]]
    tokens = _merge_declarations(_shorten_names(_remove_unused_constants(tokens)))
    code = ""
    for token, next_token in zip(tokens, [*tokens[1:], ""], strict=True):
        if (token, next_token) in ((";", "}"), (",", ")")):
            continue
        needs_space = re.fullmatch(r"[\w$]{2}", code[-1:] + token[0])
        code += f" {token}" if needs_space else token
    return re.sub(r"\((\w+)\)=>", r"\1=>", code).replace("new Map()", "new Map")


def _get_depth_change(token: str) -> int:
    return (token in ("(", "[", "{")) - (token in (")", "]", "}"))


def _split_statements(tokens: list[str]) -> Iterator[list[str]]:
    depth = 0
    start = 0
    for stop, token in enumerate(tokens, 1):
        depth += _get_depth_change(token)
        if token == ";" and not depth:
            yield tokens[start:stop]
            start = stop


def _remove_unused_constants(tokens: list[str]) -> list[str]:
    while True:
        counts = Counter(tokens)
        statements = _split_statements(tokens)
        used_statements = (statement for statement in statements if statement[0] != "const" or counts[statement[1]] > 1)
        used_tokens = [token for statement in used_statements for token in statement]
        if len(used_tokens) == len(tokens):
            return tokens
        tokens = used_tokens


def _merge_declarations(tokens: list[str]) -> list[str]:
    """Rewrite `const a = 1; const b = 2` as `let a = 1, b = 2`, except for exports.

    Top-level constants keep `const`, which lets an engine inline their values.
    """
    merged: list[str] = []
    # For each open bracket, the keyword of the declaration in progress, if there is one.
    keywords = [""]
    previous_keyword = ""
    for token in tokens:
        if token in _DECLARATION_KEYWORDS and merged[-1:] != ["export"]:
            keywords[-1] = token if len(keywords) == 1 else "let"
            if keywords[-1] == previous_keyword:
                merged[-1] = ","
            else:
                merged.append(keywords[-1])
        else:
            merged.append(token)
        previous_keyword = keywords[-1] if token == ";" else ""
        if token == ";":
            keywords[-1] = ""
        elif _get_depth_change(token) > 0:
            keywords.append("")
        elif _get_depth_change(token) < 0:
            keywords.pop()
    return merged


def _shorten_names(tokens: list[str]) -> list[str]:
    """Rename the top-level names, and then each statement's own names, around the top-level ones that it uses."""
    statements = list(_split_statements(tokens))
    declared_names = {statement[1] for statement in statements if statement[0] in _DECLARATION_KEYWORDS}
    global_names = assign_short_names(token for token in tokens if token in declared_names)
    renamed = []
    for statement in statements:
        identifiers = {
            index: token
            for index, token in enumerate(statement)
            if _IDENTIFIER.fullmatch(token) and token not in _RESERVED_NAMES and statement[index - 1] != "."
        }
        short_names = assign_local_names(list(identifiers.values()), global_names)
        renamed += [short_names[token] if index in identifiers else token for index, token in enumerate(statement)]
    return renamed
