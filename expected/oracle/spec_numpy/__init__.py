"""An ONNX interpreter in NumPy, written from the text of the spec.

It is an oracle only while it is independent. Write an op from `onnx.defs.get_schema(op, opset)`,
never from ONNX's evaluator, ONNX Runtime, this project's backends or a stored output. What it does
not cover raises NotImplementedError.
"""

# Importing a family registers its ops.
from . import (  # noqa: F401
    attention,
    control_flow,
    convolution,
    elementwise,
    normalization,
    pooling,
    recurrent,
    reduction,
    sampling,
    sequences,
    shapes,
)
from .interpreter import run
from .registry import OPS

__all__ = ["OPS", "run"]
