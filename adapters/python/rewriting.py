"""Makes a backend of a tool that rewrites models, by running its result on ONNX Runtime.

A bisection blames the last of the passes that a failure needs. So each tool lists first the passes
that only prepare the way for others, such as shape inference and constant folding.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import onnx
from common import fed_names, output_names

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Rewrite = Callable[[onnx.ModelProto], onnx.ModelProto]

INVALID = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError)
LACKS = re.compile(r"[Uu]nsupported|not (yet )?supported|not implemented|does(n't| not) support")
# NumPy has none of these, and ONNX Runtime's binding hands over the bits of some as another type.
NARROW_TYPES = range(onnx.TensorProto.BFLOAT16, onnx.TensorProto.BFLOAT16 + 100)

REPRO = """\
import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnx
import onnxruntime
{rewrite}

def run(path, feeds):
    given = onnx.load(path)
    model = rewrite(onnx.load(path))
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    return session.run([port.name for port in given.graph.output], {feeds})
"""


def repro(rewrite: str, *, drops_inputs: bool = False) -> str:
    """The source of `run(path, feeds)`, from source that imports a tool and defines `rewrite`."""
    kept = "{port.name: feeds[port.name] for port in session.get_inputs()}"
    return REPRO.format(rewrite=rewrite, feeds=kept if drops_inputs else "feeds")


def device_name(tool: str, version: str) -> str:
    return f"{tool} {version}, then ONNX Runtime {onnxruntime.__version__}"


def check_ports(graph: onnx.GraphProto) -> None:
    for port in [*graph.input, *graph.output]:
        if port.type.tensor_type.elem_type in NARROW_TYPES:
            name = onnx.TensorProto.DataType.Name(port.type.tensor_type.elem_type).lower()
            raise NotImplementedError(f"the adapter takes no tensors of {name}")


def checker_complaint(model: onnx.ModelProto) -> str | None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except INVALID as error:
        # In the checker's own words, this would be taken for a runtime that lacks the op.
        return str(error).replace("No Op registered for", "there is no op")
    return None


def calls_in(nodes: Iterable[onnx.NodeProto]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        yield node.domain, node.op_type
        for attribute in node.attribute:
            yield from calls_in(attribute.g.node)


def lost_functions(given: onnx.ModelProto, result: onnx.ModelProto) -> list[str]:
    """The checker lets these pass, and ONNX Runtime would take them for ops that it lacks."""
    before, after = ({(it.domain, it.name) for it in model.functions} for model in (given, result))
    bodies = [result.graph.node, *(function.node for function in result.functions)]
    called = {call for nodes in bodies for call in calls_in(nodes)}
    return sorted(name for _, name in called & (before - after))


def check_result(given: onnx.ModelProto, result: onnx.ModelProto, drops_inputs: bool) -> None:
    # The checker also rejects the ops that ONNX Runtime has added to the standard domain.
    if (complaint := checker_complaint(result)) and not checker_complaint(given):
        raise RuntimeError(f"the rewritten model is invalid: {complaint}")
    if lost := lost_functions(given, result):
        raise RuntimeError(f"the rewritten model calls functions that it no longer has: {lost}")
    inputs = fed_names(given.graph)
    if drops_inputs:
        inputs = [name for name in inputs if name in fed_names(result.graph)]
    for role, before, after in (
        ("inputs", inputs, fed_names(result.graph)),
        ("outputs", output_names(given.graph), output_names(result.graph)),
    ):
        if before != after:
            raise RuntimeError(f"the rewritten model has the {role} {after}, not {before}")


def rewritten(given: onnx.ModelProto, rewrite: Rewrite) -> onnx.ModelProto:
    # Some tools change the model that they are handed.
    model = onnx.ModelProto()
    model.CopyFrom(given)
    try:
        return rewrite(model)
    except Exception as error:
        # Python and the checker use the same words for a mistake of the tool's.
        if LACKS.search(str(error)) and not isinstance(error, (TypeError, *INVALID)):
            raise NotImplementedError(str(error)) from None
        if complaint := checker_complaint(given):
            raise NotImplementedError(f"the checker rejects the given model: {complaint}") from None
        raise


def plain_session(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)


class Prepared:
    """`drops_inputs` is for a tool that removes, by design, the inputs that nothing reads."""

    def __init__(
        self, model: onnx.ModelProto, rewrite: Rewrite, *, drops_inputs: bool = False
    ) -> None:
        check_ports(model.graph)
        self.given = model
        self.result = rewritten(model, rewrite)
        check_result(model, self.result, drops_inputs)
        self.session: Any = None

    def run(self, inputs: list[Any]) -> list[Any]:
        feeds = dict(zip(fed_names(self.given.graph), inputs, strict=True))
        kept = {name: feeds[name] for name in fed_names(self.result.graph)}
        try:
            self.session = self.session or plain_session(self.result)
            return list(self.session.run(None, kept))
        except Exception:
            self.require_given_to_run(feeds)
            raise

    def require_given_to_run(self, feeds: dict[str, Any]) -> None:
        """The tool is not to blame for a failure that ONNX Runtime has without it."""
        try:
            plain_session(self.given).run(None, feeds)
        except Exception as error:
            raise NotImplementedError(f"ONNX Runtime fails on the given model: {error}") from None
