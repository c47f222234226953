"""Runs graphs, subgraphs and the functions of a model."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from case_data import Value

from .registry import OPS, as_tuple, unimplemented


@dataclass(frozen=True)
class Scope:
    """What a node can see."""

    functions: Mapping[tuple[str, str, str], onnx.FunctionProto]
    opsets: Mapping[str, int]
    values: dict[str, Value]
    # The attributes of the function call that the node is inside.
    call_attributes: Mapping[str, Any]


@dataclass(frozen=True)
class Subgraph:
    """A graph attribute, which can read the values around its node."""

    graph: onnx.GraphProto
    scope: Scope

    def __call__(self, *inputs: Value) -> list[Any]:
        names = (info.name for info in self.graph.input)
        return run_graph(self.graph, dict(zip(names, inputs, strict=True)), self.scope)


def opsets_of(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {entry.domain: entry.version for entry in owner.opset_import}


def to_python(value: Any, scope: Scope) -> Any:
    match value:
        case list():
            return [to_python(item, scope) for item in value]
        case bytes():
            return value.decode()
        case onnx.TensorProto():
            return onnx.numpy_helper.to_array(value)
        case onnx.GraphProto():
            return Subgraph(value, scope)
    return value


def read_attribute(attribute: onnx.AttributeProto, scope: Scope) -> Any:
    return to_python(onnx.helper.get_attribute_value(attribute), scope)


def read_attributes(attributes: Iterable[onnx.AttributeProto], scope: Scope) -> dict[str, Any]:
    """A reference to an attribute that the call lacks leaves the attribute unset."""
    values = {}
    for attribute in attributes:
        if not attribute.ref_attr_name:
            values[attribute.name] = read_attribute(attribute, scope)
        elif attribute.ref_attr_name in scope.call_attributes:
            values[attribute.name] = scope.call_attributes[attribute.ref_attr_name]
    return values


def read_inputs(node: onnx.NodeProto, scope: Scope) -> list[Value]:
    names = list(node.input)
    while names and not names[-1]:
        names.pop()
    return [scope.values[name] if name else None for name in names]


def schema_defaults(schema: onnx.defs.OpSchema, scope: Scope) -> dict[str, Any]:
    defaults = {name: attribute.default_value for name, attribute in schema.attributes.items()}
    return {name: read_attribute(value, scope) for name, value in defaults.items() if value.type}


def call_op(node: onnx.NodeProto, scope: Scope) -> Sequence[Any]:
    if node.domain or node.op_type not in OPS:
        raise unimplemented(f"{node.domain}.{node.op_type}".lstrip("."))
    schema = onnx.defs.get_schema(node.op_type, scope.opsets[""])
    function = OPS[node.op_type].get(schema.since_version)
    if function is None:
        raise unimplemented(f"{node.op_type} in opset {scope.opsets['']}")
    parameters = inspect.signature(function).parameters.values()
    implemented = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY} & set(schema.attributes)
    given = read_attributes(node.attribute, scope)
    if unknown := sorted(given.keys() - implemented):
        raise unimplemented(f"{node.op_type} with the attribute {unknown[0]}")
    defaults = {k: v for k, v in schema_defaults(schema, scope).items() if k in implemented}
    return as_tuple(function(*read_inputs(node, scope), **(defaults | given)))


def call_function(function: onnx.FunctionProto, node: onnx.NodeProto, scope: Scope) -> list[Value]:
    values: dict[str, Value] = dict.fromkeys(function.input)
    values.update(zip(function.input, read_inputs(node, scope), strict=False))
    defaults = read_attributes(function.attribute_proto, scope)
    attributes = defaults | read_attributes(node.attribute, scope)
    inner = Scope(scope.functions, opsets_of(function), values, attributes)
    for step in function.node:
        run_node(step, inner)
    return [values[name] for name in function.output]


def run_node(node: onnx.NodeProto, scope: Scope) -> None:
    function = scope.functions.get((node.domain, node.op_type, node.overload))
    results = call_op(node, scope) if function is None else call_function(function, node, scope)
    if any(node.output[len(results) :]):
        raise unimplemented(f"{node.op_type} with {len(node.output)} outputs")
    scope.values.update(zip(node.output, results, strict=False))


def run_graph(graph: onnx.GraphProto, feeds: Mapping[str, Value], outer: Scope) -> list[Value]:
    if graph.sparse_initializer:
        raise unimplemented("A sparse initializer")
    initializers = {tensor.name: to_python(tensor, outer) for tensor in graph.initializer}
    scope = replace(outer, values={**outer.values, **initializers, **feeds})
    for node in graph.node:
        run_node(node, scope)
    return [scope.values[output.name] for output in graph.output]


def run(model: onnx.ModelProto, feeds: Mapping[str, Value]) -> list[Value]:
    """The model's outputs, in the order of its graph."""
    functions = {(f.domain, f.name, f.overload): f for f in model.functions}
    # Infinity and NaN are results like any other.
    with np.errstate(all="ignore"):
        return run_graph(model.graph, feeds, Scope(functions, opsets_of(model), {}, {}))
