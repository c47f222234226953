"""The optimiser of onnxscript, behind ONNX's backend interface.

It has few switches, so the rest are made by patching it. That leaves the order of its passes, and
what it does with none switched off, exactly as its users get them.
"""

import inspect
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any
from unittest import mock

import onnx
import onnx_ir
import onnxscript.optimizer
import onnxscript.rewriter
import rewriting
from common import switched_off
from onnx_ir.passes import common as passes
from onnxscript.optimizer import _constant_folding as folding
from onnxscript.rewriter.rules import common as rule_files

runtime_name = "onnxscript"
runtime_version = onnxscript.__version__


def named_rules() -> list[tuple[str, Any]]:
    """The default rules in their order, each under the name of the variable that holds it."""
    names = {
        id(value): name.removesuffix("_rule")
        for _, file in inspect.getmembers(rule_files, inspect.ismodule)
        for name, value in vars(file).items()
    }
    # These are copies for each order of the operands, which no variable holds.
    commuted = ["mul_by_1", "mul_by_1", "add_0", "add_0"]
    names |= dict(zip(map(id, rule_files._no_op.rules), commuted, strict=False))
    return [(names[id(rule)], rule) for rule in onnxscript.rewriter._DEFAULT_REWRITE_RULES]


RULES = named_rules()
# These simplify one op each, from what is known of inputs that need not be constants. Some mainly
# pass on what they know to the others.
SHAPE_OPS = ["Identity", "Shape", "Gather", "Add", "Concat", "Squeeze"]
SEQUENCE_OPS = ["SequenceConstruct", "SequenceAt"]
EVALUATORS = {f"fold_{op}": ("", op) for op in SHAPE_OPS + SEQUENCE_OPS} | {
    f"fold_{op}": (domain, op) for domain, op in folding.registry.op_evaluators
}
# The two passes that repair names and outputs stay on, since the others rely on them.
EARLY_PASSES = {
    "remove_unused_nodes": passes.RemoveUnusedNodesPass,
    "remove_unused_functions": passes.RemoveUnusedFunctionsPass,
    "remove_unused_opsets": passes.RemoveUnusedOpsetsPass,
    "inline": passes.InlinePass,
}
LATE_PASSES = {
    "lift_constants": passes.LiftConstantsToInitializersPass,
    "lift_subgraph_initializers": passes.LiftSubgraphInitializersToMainGraphPass,
    "deduplicate_initializers": passes.DeduplicateInitializersPass,
    "common_subexpression_elimination": passes.CommonSubexpressionEliminationPass,
}
PASSES = EARLY_PASSES | LATE_PASSES
optimizers = [
    *EARLY_PASSES,
    "shape_inference",
    "constant_folding",
    *EVALUATORS,
    *dict(RULES),
    *LATE_PASSES,
]

repro = rewriting.repro("""import onnxscript.optimizer


def rewrite(model):
    return onnxscript.optimizer.optimize(model)
""")


def do_nothing(_: Any, model: Any) -> Any:
    return onnx_ir.passes.PassResult(model, modified=False)


def patches(off: set[str]) -> list[Any]:
    idle = [PASSES[name] for name in off.intersection(PASSES)]
    rules = tuple(rule for name, rule in RULES if name not in off)
    if not rules:
        # The pass refuses an empty list.
        idle.append(onnxscript.rewriter.RewritePass)
        rules = onnxscript.rewriter._DEFAULT_REWRITE_RULES
    no_evaluators: dict[Any, Any] = {EVALUATORS[name]: [] for name in off.intersection(EVALUATORS)}
    return [
        mock.patch.object(onnxscript.rewriter, "_DEFAULT_REWRITE_RULES", rules),
        mock.patch.dict(folding.registry.op_evaluators, no_evaluators),
        *(mock.patch.object(kind, "call", do_nothing) for kind in idle),
    ]


def root_cause(error: BaseException) -> BaseException:
    """Each layer of passes wraps it in a message that says only where in memory they are."""
    return error if error.__cause__ is None else root_cause(error.__cause__)


def optimize(model: onnx.ModelProto, off: set[str]) -> onnx.ModelProto:
    held = onnx_ir.serde.deserialize_model(model)
    with ExitStack() as stack:
        for patch in patches(off):
            stack.enter_context(patch)
        try:
            onnxscript.optimizer.optimize_ir(
                held,
                onnx_shape_inference="shape_inference" not in off,
                should_fold=lambda _: False if "constant_folding" in off else None,
            )
        except onnx_ir.passes.PassError as error:
            raise root_cause(error) from None
    result: onnx.ModelProto = onnx_ir.serde.serialize_model(held)
    return result


def prepare(
    model: onnx.ModelProto, device: str = "CPU", disabled_optimizers: Iterable[str] = ()
) -> rewriting.Prepared:
    off = switched_off(disabled_optimizers, optimizers)
    return rewriting.Prepared(model, lambda copy: optimize(copy, off))


def supports_device(device: str) -> bool:
    return device == "CPU"


def device_name(device: str) -> str:
    return rewriting.device_name(runtime_name, runtime_version)
