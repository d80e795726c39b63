"""What the Python package offers, as {"kind name": description}. It is read from the source, so any Python agrees."""

import ast

# The pickles in tests/formats pin what the first three do.
UNLISTED = ("__getstate__", "__setstate__", "__reduce__", "__repr__", "__array_priority__")
# Python gives any other special method its arguments by position.
TAKE_KEYWORDS = ("__init__", "__new__", "__call__", "__array__", "__dlpack__")
# Users get these from calls, so their constructors are private.
MADE_BY_WEFT = ("Array", "JsTexture", "Node", "Parameter", "Replay", "Scratch")


def is_public(name):
    return not name.startswith("_") or (name.endswith("__") and name not in UNLISTED)


def parameters(name, function, is_method):
    given = function.args
    by_position = [*given.posonlyargs, *given.args][is_method:]
    defaults = [None] * (len(by_position) - len(given.defaults)) + given.defaults
    ways = [f"position {i}{' only' if each in given.posonlyargs else ''}" for i, each in enumerate(by_position)]
    ways += ["keyword"] * len(given.kwonlyargs)
    for each, way, default in zip(by_position + given.kwonlyargs, ways, defaults + given.kw_defaults, strict=True):
        yield (
            f"parameter {name}.{each.arg}",
            f"{way}, default {ast.unparse(default)}" if default else f"{way}, required",
        )
    if given.vararg:
        yield f"parameter {name}.*", f"any from position {len(by_position)}"
    if given.kwarg:
        yield f"parameter {name}.**", "any other keyword"


def assigned(node):
    """The names that a class's statement defines, or the attributes that a method sets."""
    is_method = isinstance(node, ast.FunctionDef)
    for each in ast.walk(node):
        if isinstance(getattr(each, "ctx", None), ast.Store):
            if is_method and isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self":
                yield each.attr
            elif not is_method and isinstance(each, ast.Name):
                yield each.id


def members(definition, definitions):
    """With the inherited ones, by name: a method's definition, or None for an attribute."""
    found = {}
    for base in reversed(definition.bases):
        if parent := definitions.get(ast.unparse(base).rpartition(".")[2]):
            found |= members(parent, definitions)
    for node in definition.body:
        found = dict.fromkeys(assigned(node)) | found
        if isinstance(node, ast.FunctionDef):
            found[node.name] = None if "property" in map(ast.unparse, node.decorator_list) else node
    return found


def read(package):
    modules = {path.name: ast.parse(path.read_bytes()).body for path in sorted(package.glob("*.py*")) if path.is_file()}
    nodes = [node for body in modules.values() for node in body]
    definitions = {node.name: node for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    names = next(node.value for node in modules["__init__.py"] if "__all__" in assigned(node))
    names = ast.literal_eval(names)
    homes = {
        alias.name: modules[f"{node.module}.py"]
        for node in modules["__init__.py"]
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
    }
    entries = {}
    for name in names:
        definition = next(node for node in homes[name] if getattr(node, "name", None) == name)
        if isinstance(definition, ast.FunctionDef):
            entries[f"name {name}"] = "function"
            entries.update(parameters(name, definition, is_method=False))
            continue
        bases = [
            base
            for base in map(ast.unparse, definition.bases)
            if base in names or base.endswith(("Error", "Exception"))
        ]
        entries[f"name {name}"] = f"class({', '.join(bases)})" if bases else "class"
        for member, method in members(definition, definitions).items():
            is_internal = member == "__init__" and name in MADE_BY_WEFT
            if is_public(member) and not is_internal:
                entries[f"name {name}.{member}"] = "method" if method else "attribute"
                if method and (member in TAKE_KEYWORDS or not member.endswith("__")):
                    entries.update(parameters(f"{name}.{member}", method, is_method=True))
    return entries
