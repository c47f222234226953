"""The JSON that holds a text case's inputs and outputs. docs/cases.md has the format."""

import json
import math
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import onnx

Tensor: TypeAlias = npt.NDArray[Any]
# A tensor, a sequence, or an empty optional.
Value: TypeAlias = Tensor | list["Value"] | None

# Where NumPy's name for a type is not the harness's.
NAMES = {
    "object": "string",
    "float8_e4m3fn": "float8e4m3fn",
    "float8_e4m3fnuz": "float8e4m3fnuz",
    "float8_e5m2": "float8e5m2",
    "float8_e5m2fnuz": "float8e5m2fnuz",
    "float8_e8m0fnu": "float8e8m0",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float4_e2m1fn": "float4e2m1",
}
DTYPES = {
    NAMES.get(dtype.name, dtype.name): dtype
    for dtype in map(onnx.helper.tensor_dtype_to_np_dtype, onnx.helper.get_all_tensor_dtypes())
}


def type_name(tensor: Tensor) -> str:
    name = "object" if tensor.dtype.kind == "U" else tensor.dtype.name
    return NAMES.get(name, name)


def is_float(name: str) -> bool:
    return "float" in name


def decode(data: Any) -> Value:
    if data is None:
        return None
    if isinstance(data, list):
        return [decode(item) for item in data]
    values = map(float, data["values"]) if is_float(data["type"]) else data["values"]
    return np.array(list(values), DTYPES[data["type"]]).reshape(data["shape"])


def encode_float(number: np.floating[Any]) -> float | str:
    exact = float(number)
    if not math.isfinite(exact):
        return str(exact)
    # NumPy prints the fewest digits that read back as the same value of the type.
    return float(str(number)) if isinstance(number, np.float32) else exact


def encode(value: Value) -> Any:
    if value is None:
        return None
    if isinstance(value, list):
        return [encode(item) for item in value]
    name = type_name(value)
    values = [encode_float(x) for x in value.flat] if is_float(name) else value.ravel().tolist()
    return {"type": name, "shape": list(value.shape), "values": values}


def to_text(data: Any, indent: str = "") -> str:
    """JSON with one tensor a line."""
    is_tensor = isinstance(data, dict) and isinstance(data.get("type"), str)
    if is_tensor or not data or not isinstance(data, dict | list):
        return json.dumps(data, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(data, list):
        lines = ",\n".join(inner + to_text(item, inner) for item in data)
        return f"[\n{lines}\n{indent}]"
    lines = ",\n".join(f"{inner}{json.dumps(key)}: {to_text(data[key], inner)}" for key in data)
    return f"{{\n{lines}\n{indent}}}"
