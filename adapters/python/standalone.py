"""Writes a repro script from an adapter's own source, so that the two cannot drift apart."""

import ast
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

RUN = """def run(path, feeds):
    model = onnx.load(path)
    inputs = [np.asarray(feeds[port.name]) for port in fed_ports(model.graph)]
    with tempfile.TemporaryDirectory() as folder:
        return load(model, Path(folder), inputs{arguments})(inputs)
"""


def names_in(code: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}


def definitions(file: Path) -> Iterator[tuple[str, str]]:
    """Each name that a module binds, with its source. Those of the modules beside it come first."""
    text = file.read_text()
    for statement in ast.parse(text).body:
        match statement:
            case ast.ImportFrom(module=module) if (HERE / f"{module}.py").exists():
                yield from definitions(HERE / f"{module}.py")
            case ast.ImportFrom(module=module, names=aliases):
                for it in aliases:
                    yield it.asname or it.name, f"from {module} import {ast.unparse(it)}"
            case ast.Import(names=aliases):
                for it in aliases:
                    yield it.asname or it.name.partition(".")[0], f"import {ast.unparse(it)}"
            case ast.Assign(targets=[ast.Name(id=name)]):
                yield name, f"\n{ast.get_source_segment(text, statement)}"
            case ast.FunctionDef(name=name, decorator_list=decorators):
                first = decorators[0].lineno if decorators else statement.lineno
                lines = text.splitlines()[first - 1 : statement.end_lineno]
                yield name, "\n\n" + "\n".join(lines)


def repro_of(load: Callable[..., Any], **arguments: object) -> str:
    """The source of `run(path, feeds)`, with `load` and all that it needs."""
    run = RUN.format(arguments="".join(f", {key}={it!r}" for key, it in arguments.items()))
    known = list(dict.fromkeys(definitions(Path(inspect.getfile(load)))))
    needed: set[str] = set()
    wanted = names_in(ast.parse(run))
    while wanted:
        needed |= wanted
        sources = "\n".join(source for name, source in known if name in wanted)
        wanted = names_in(ast.parse(sources)) - needed
    kept = [source for name, source in known if name in needed]
    imports = sorted(source for source in kept if not source.startswith("\n"))
    return "\n".join([*imports, *(source for source in kept if source not in imports), "\n", run])
