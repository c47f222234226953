"""What differs between a submodule and the nodes that stand for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

# PyTorch's name for a setting, and ONNX's.
ATTRIBUTES = {
    "eps": "epsilon",
    "stride": "strides",
    "dilation": "dilations",
    "kernel_size": "kernel_shape",
    "groups": "group",
    "ceil_mode": "ceil_mode",
    "negative_slope": "alpha",
    "alpha": "alpha",
    "approximate": "approximate",
    "padding": "pads",
}
# A weight may have been rounded to the model's type.
WEIGHT_TOLERANCE = {2: 2e-3, 4: 1e-6, 8: 1e-6}


class Stretch:
    """Some nodes of a model, with the constants that they read."""

    def __init__(self, model: onnx.ModelProto, names: Sequence[str], folder: str) -> None:
        graph = model.graph
        self.nodes = [n for i, n in enumerate(graph.node) if (n.name or str(i)) in names]
        held = {weight.name: weight for weight in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].HasField("t"):
                held[node.output[0]] = node.attribute[0].t
            elif node.op_type in ("Identity", "Transpose") and node.input[0] in held:
                held[node.output[0]] = held[node.input[0]]
        read = dict.fromkeys(name for node in self.nodes for name in node.input if name in held)
        self.constants = {name: numpy_helper.to_array(held[name], folder) for name in read}

    def source_line(self) -> str:
        """The innermost line of Python that the exporter kept for the last node."""
        notes = [entry for node in self.nodes for entry in node.metadata_props]
        traces = [entry.value for entry in notes if entry.key == "pkg.torch.onnx.stack_trace"]
        lines = [line.strip() for trace in traces[-1:] for line in trace.splitlines()]
        places = [line.split(", in ")[0] for line in lines if line.startswith("File ")]
        own = [place for place in places if "/torch/" not in place]
        return own[-1].removeprefix('File "').replace('", line ', ":") if own else ""


def attribute_differences(part: Any, stretch: Stretch) -> Iterator[str]:
    for setting, name in ATTRIBUTES.items():
        own = getattr(part, setting, None)
        found = [a for node in stretch.nodes for a in node.attribute if a.name == name]
        if not found or not isinstance(own, int | float | str | tuple):
            continue
        value = onnx.helper.get_attribute_value(found[-1])
        if isinstance(value, bytes):
            value = value.decode()
            is_same = value == own
        else:
            is_same = isinstance(own, str) or np.allclose(
                np.resize(own, np.size(value)), value, rtol=1e-6, atol=0
            )
            value = f"{value:.7g}" if isinstance(value, float) else value
        if not is_same:
            yield f"{name} is {value} in the model, and {setting} is {own} in the module"


def epsilon_differences(part: Any, stretch: Stretch) -> Iterator[str]:
    """A norm that is spelt out adds its epsilon as a constant."""
    own = getattr(part, "eps", getattr(part, "variance_epsilon", None))
    added = {name for node in stretch.nodes if node.op_type == "Add" for name in node.input}
    small = [x for name, x in stretch.constants.items() if name in added and x.size == 1]
    if isinstance(own, float) and small and all(x != x.dtype.type(own) for x in small):
        yield f"epsilon is {float(small[0].item()):.7g} in the model, and {own} in the module"


def weight_error(own: NDArray[Any], held: NDArray[Any], may_be_folded: bool) -> float:
    """The least relative error of any layout in which an exporter may hold it."""
    errors = []
    for form in (own, own.T):
        wanted = form.reshape(held.shape).astype(float)
        if may_be_folded and own.ndim > 2:
            rows, found = wanted.reshape(len(own), -1), held.reshape(len(own), -1).astype(float)
            factors = (rows * found).sum(1) / np.maximum((rows * rows).sum(1), 1e-300)
            wanted = (rows * factors[:, None]).reshape(held.shape)
        gap = np.linalg.norm(wanted - held.astype(float))
        errors.append(float(gap / max(float(np.linalg.norm(wanted)), 1e-300)))
    return min(errors)


def weight_differences(part: Any, stretch: Stretch, may_be_folded: bool) -> Iterator[str]:
    tensors = [*part.named_parameters(recurse=False), *part.named_buffers(recurse=False)]
    for name, tensor in tensors:
        if not tensor.is_floating_point() or (may_be_folded and tensor.dim() <= 2):
            continue
        own = tensor.detach().double().cpu().numpy()
        errors = [
            (weight_error(own, held, may_be_folded), held.itemsize, label)
            for label, held in stretch.constants.items()
            if held.size == own.size and "float" in held.dtype.name
        ]
        if errors and (best := min(errors))[0] > WEIGHT_TOLERANCE.get(best[1], 1):
            yield f'its {name} differs from the model\'s "{best[2]}" by {best[0]:.2g} of its size'


def difference(part: Any, stretch: Stretch, may_be_folded: bool) -> str:
    """Empty where nothing is found. With `may_be_folded`, a norm may have scaled its filters."""
    found = [
        *attribute_differences(part, stretch),
        *epsilon_differences(part, stretch),
        *weight_differences(part, stretch, may_be_folded),
    ]
    return found[0] if found else ""
