"""Changes to a model, made in place. Each returns the nodes that would be to blame for it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Edit = Callable[[onnx.ModelProto], list[str]]


def node_called(model: onnx.ModelProto, name: str) -> onnx.NodeProto:
    node: onnx.NodeProto
    for node in model.graph.node:
        if node.name == name:
            return node
    raise LookupError(f"the model has no node {name}")


def constant_at(model: onnx.ModelProto, node: str, index: int) -> tuple[str, onnx.TensorProto]:
    """The name and the storage of a node's constant input."""
    name = node_called(model, node).input[index]
    for tensor in model.graph.initializer:
        if tensor.name == name:
            return name, tensor
    (producer,) = (n for n in model.graph.node if name in n.output)
    if producer.op_type != "Constant":
        raise LookupError(f"input {index} of {node} is not a constant")
    return name, producer.attribute[0].t


def change(node: str, index: int, function: Callable[[NDArray[Any]], Any]) -> Edit:
    """Replaces a constant input by a function of it. Any node that reads it is to blame."""

    def edit(model: onnx.ModelProto) -> list[str]:
        name, tensor = constant_at(model, node, index)
        old = numpy_helper.to_array(tensor)
        tensor.CopyFrom(numpy_helper.from_array(np.asarray(function(old), old.dtype), tensor.name))
        return [reader.name for reader in model.graph.node if name in reader.input]

    return edit


def scale(node: str, index: int, factor: float) -> Edit:
    return change(node, index, lambda values: values * factor)


def swap(first: str, second: str, *indices: int) -> Edit:
    """Two nodes get each other's values for these constant inputs. The names stay."""

    def edit(model: onnx.ModelProto) -> list[str]:
        for index in indices:
            (_, one), (_, other) = (constant_at(model, node, index) for node in (first, second))
            values = [numpy_helper.to_array(tensor) for tensor in (other, one)]
            for tensor, new in zip((one, other), values, strict=True):
                tensor.CopyFrom(numpy_helper.from_array(new, tensor.name))
        return [first, second]

    return edit


def set_attributes(node: str, **values: Any) -> Edit:
    def edit(model: onnx.ModelProto) -> list[str]:
        attributes = node_called(model, node).attribute
        kept = [attribute for attribute in attributes if attribute.name not in values]
        del attributes[:]
        attributes.extend([*kept, *(helper.make_attribute(*item) for item in values.items())])
        return [node]

    return edit


def multiply_after(node: str, factor: float) -> Edit:
    """Every reader of the node's output gets it multiplied, by a new node called NODE/Rescale."""

    def edit(model: onnx.ModelProto) -> list[str]:
        graph, producer, name = model.graph, node_called(model, node), f"{node}/Rescale"
        old, new, constant = producer.output[0], f"{name}_output_0", f"{name}_factor"
        redirect(model, old, new)
        graph.initializer.append(numpy_helper.from_array(np.array(factor, np.float32), constant))
        position = [n.name for n in graph.node].index(node) + 1
        graph.node.insert(position, helper.make_node("Mul", [old, constant], [new], name))
        return [name]

    return edit


def bypass(node: str, index: int) -> Edit:
    """Removes a node. Its readers get one of its inputs instead."""

    def edit(model: onnx.ModelProto) -> list[str]:
        removed = node_called(model, node)
        redirect(model, removed.output[0], removed.input[index])
        model.graph.node.remove(removed)
        return []

    return edit


def together(*edits: Edit) -> Edit:
    return lambda model: [node for edit in edits for node in edit(model)]


def redirect(model: onnx.ModelProto, old: str, new: str) -> None:
    for node in model.graph.node:
        node.input[:] = [new if name == old else name for name in node.input]


def rename(model: onnx.ModelProto) -> dict[str, str]:
    """Gives each node, weight and inner tensor a random number. Returns each one's old name."""
    graph = model.graph
    kept = {"", *(port.name for port in [*graph.input, *graph.output])}
    tensors = [t.name for t in graph.initializer] + [n for node in graph.node for n in node.output]
    random = np.random.default_rng(0)
    numbers = random.permutation(len(tensors))
    new = {old: f"t{n}" for old, n in zip(tensors, numbers, strict=True) if old not in kept}
    old_names = {name: old for old, name in new.items()}
    for node, number in zip(graph.node, random.permutation(len(graph.node)), strict=True):
        old_names[f"n{number}"], node.name = node.name, f"n{number}"
        node.input[:] = [new.get(name, name) for name in node.input]
        node.output[:] = [new.get(name, name) for name in node.output]
        for attribute in node.attribute:
            if attribute.HasField("t"):
                attribute.t.ClearField("name")
    for tensor in graph.initializer:
        tensor.name = new.get(tensor.name, tensor.name)
    del graph.value_info[:]
    return old_names
