"""Single ops, run at once on ONNX's evaluator or on ONNX Runtime's CPU kernels."""

import copy
import os

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

onnxruntime.set_default_logger_severity(4)


def on_onnxruntime(model, feeds, shared=None):
    """`shared` maps an output to the input whose memory it must use."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Its Python API takes no array of a type that NumPy lacks.
    unusual = {name for name, x in feeds.items() if x.dtype.kind == "V"}
    model = copy.deepcopy(model)
    model.graph.initializer.extend(numpy_helper.from_array(feeds[name], name) for name in unusual)
    feeds = {name: x for name, x in feeds.items() if name not in unusual}
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    is_bfloat16 = model.graph.output[0].type.tensor_type.elem_type == TensorProto.BFLOAT16
    if not shared and not is_bfloat16:
        return session.run(None, feeds)
    binding, arrays = session.io_binding(), {name: x.copy() for name, x in feeds.items()}
    for port in model.graph.output:
        tensor = port.type.tensor_type
        shape = [dim.dim_value for dim in tensor.shape.dim]
        fresh = np.zeros(shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        arrays[port.name] = arrays.get((shared or {}).get(port.name), fresh)
    for name, x in arrays.items():
        bind = binding.bind_input if name in feeds else binding.bind_output
        bind(name, "cpu", 0, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape, x.ctypes.data)
    session.run_with_iobinding(binding)
    return [arrays[port.name] for port in model.graph.output]


class Ops:
    """Each op of a domain as a method, whose inputs are arrays or None."""

    def __init__(self, domain, run):
        self.domain, self.run = domain, run

    def __getattr__(self, op):
        def call(*inputs, outputs=1, **attributes):
            feeds = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
            names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
            results = [f"y{i}" for i in range(outputs)]
            graph = helper.make_graph(
                [helper.make_node(op, names, results, domain=self.domain, **attributes)],
                op,
                [
                    helper.make_tensor_value_info(
                        name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                    )
                    for name, x in feeds.items()
                ],
                [helper.make_empty_tensor_value_info(name) for name in results],
            )
            opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
            values = self.run(helper.make_model(graph, ir_version=11, opset_imports=opsets), feeds)
            return values[0] if outputs == 1 else values

        return call


std = Ops("", lambda model, feeds: ReferenceEvaluator(model).run(None, feeds))
ms = Ops("com.microsoft", on_onnxruntime)
