"""Writes the suite to FOLDER/microsoft, as the build does: python -m microsoft_ops.suite FOLDER"""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

from . import attention, grouped, layers, packed, quantized, recurrent
from .nodes import reseed


def all_nodes():
    """By id. A new node goes last among those of its op and type, so that no other's id changes."""
    nodes, counts = {}, Counter()
    for module in (attention, grouped, recurrent, layers, packed, quantized):
        for family, types in module.FAMILIES.items():
            for type in types:
                name = "string" if type is object else np.dtype(type).name
                reseed(f"{family.__name__} {name}")
                for node in family(type):
                    counts[node.op, name] += 1
                    nodes[f"{node.op}/{name}_{counts[node.op, name]}"] = node
    return nodes


def origin_of(node):
    if node.not_onnxruntime is None:
        return {"sources": ["formula", "onnxruntime"]}
    return {"sources": ["formula", "expansion"], "excused": {"onnxruntime": node.not_onnxruntime}}


def write_case(folder, node, outputs):
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(node.model(outputs), folder / "model.onnx")
    for role, arrays in (("input", node.feeds().values()), ("output", outputs)):
        for position, array in enumerate(arrays):
            onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{role}_{position}.pb")


def write_suite(root):
    shutil.rmtree(root, ignore_errors=True)
    for name, node in all_nodes().items():
        write_case(root / name, node, node.expected())
        (root / name / "origin.json").write_text(json.dumps(origin_of(node)) + "\n")


if __name__ == "__main__":
    write_suite(Path(sys.argv[1], "microsoft"))
