"""ncnn, through its converter pnnx, behind ONNX's backend interface. Neither has telemetry.

pnnx has ONNX Runtime built in, to infer shapes and fold constants. That cannot be switched off, so
the runtime's name says it, and a model whose results were all made in that way is refused.
"""

import functools
import importlib.util
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import onnx
from common import output_names, switched_off, type_name
from compiling import (
    Prepared,
    Runner,
    call_tool,
    captured_output,
    check_ports,
    ending,
    saved,
    stored_as,
    with_shapes_of,
)
from standalone import repro_of

runtime_name = "ncnn (pnnx folds constants on ONNX Runtime)"
runtime_version = ncnn.__version__

storage_types = {"float16": "float32", "float64": "float32"}
# Each is `use_NAME` among the options of a net. pnnx cannot convert without its own passes.
optimizers = ["packing_layout", "sgemm_convolution", "winograd_convolution"]

# By default, it would compute in 16 bits wherever the device can.
SHORT_FLOATS = ["fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"]
# The layers that only hand on what they are given.
PLUMBING = {"Input", "MemoryData", "Split", "Noop"}
RESHAPES = {"Split", "Noop", "Reshape", "Flatten", "Squeeze", "ExpandDims"}
NO_BATCH = 233
# pnnx runs the model once, on inputs of its own, in which every integer is this.
TRACED_INTEGER = 7
NEWEST_IR_VERSION = 13

LACKS = re.compile(
    r"(?i)not supported|unsupported|not exists or registered|NOT_IMPLEMENTED|not a registered"
    r"|No Op registered|Could not find an implementation|is under development|Unrecognized attr"
)
# Of much that it cannot express, pnnx only warns, and writes a model all the same.
CAUSE = re.compile(
    r"^(?:ort \w+ failed|\s+what\(\)|.*(?:Assertion|not supported|unsupported(?! type))).*", re.M
)
UNCONVERTED = re.compile(r"^todo ([A-Z]\w+)$", re.M)
CAST_TO_FLOAT = re.compile(r"^Tensor\.to +(\S+) .* dtype=torch\.float ", re.M)
PORT = re.compile(r"\b((?:in|out)\d+)\.numpy\((?:\), )?batch_index=(\d+)")
OUTPUT_SHAPE = re.compile(r"^pnnx\.Output +(out\d+) .*=\(([\d,]*)\)", re.M)


def lengthen_tables(graph: onnx.GraphProto) -> None:
    """Repeats a short table of embeddings, so that it has the row that pnnx reads to trace it."""
    reads = [name for node in graph.node for name in node.input] + output_names(graph)
    tables = {
        node.input[0]
        for node in graph.node
        if node.op_type == "Gather" and not any(it.i for it in node.attribute)
    }
    for table in graph.initializer:
        is_table = table.name in tables and reads.count(table.name) == 1 and len(table.dims) == 2
        if is_table and 0 < table.dims[0] <= TRACED_INTEGER:
            copies = TRACED_INTEGER // table.dims[0] + 1
            rows = np.tile(onnx.numpy_helper.to_array(table), (copies, 1))
            table.CopyFrom(onnx.numpy_helper.from_array(rows, table.name))
            for port in graph.value_info:
                if port.name == table.name:
                    port.type.tensor_type.ClearField("shape")


def drop_casts_to_float(folder: Path) -> None:
    """pnnx leaves them in, and ncnn has no such layer. Every blob of numbers is f32 already."""
    file = folder / "model.ncnn.param"
    text = file.read_text()
    for name in CAST_TO_FLOAT.findall((folder / "model.pnnx.param").read_text()):
        text = re.sub(rf"^Tensor\.to(?= +{re.escape(name)} )", "Noop", text, flags=re.M)
    file.write_text(text)


def convert(model: onnx.ModelProto, folder: Path) -> None:
    model.ir_version = min(model.ir_version, NEWEST_IR_VERSION)
    lengthen_tables(model.graph)
    # Its Python package only starts this program, and would import PyTorch to do so.
    package: Any = importlib.util.find_spec("pnnx")
    program, file = Path(package.origin).with_name("pnnx"), Path(saved(model, folder))
    status, printed = call_tool(program, file, "fp16=0", ORT_DISABLE_TELEMETRY="1")
    causes = "; ".join(dict.fromkeys(CAUSE.findall(printed)))
    if "ort Run failed" in causes:
        raise NotImplementedError(f"the model does not run on the inputs of pnnx: {causes}")
    # It would pass for the layer of the same name, with none of its attributes.
    if left := dict.fromkeys(UNCONVERTED.findall(printed)):
        raise NotImplementedError(f"pnnx does not convert {', '.join(left)}")
    if causes or status != 0:
        raise RuntimeError(f"{ending('pnnx', status)}: {causes}".removesuffix(": "))
    drop_casts_to_float(folder)


def open_net(folder: Path, off: Collection[str], gpu: int | None) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = 1
    for name in [*SHORT_FLOATS, *off]:
        setattr(net.opt, f"use_{name}", False)
    net.opt.use_vulkan_compute = gpu is not None
    if gpu is not None:
        net.set_vulkan_device(gpu)
    files = str(folder / "model.ncnn.param"), str(folder / "model.ncnn.bin")
    with captured_output() as printed:
        if net.load_param(files[0]) != 0 or net.load_model(files[1]) != 0:
            raise RuntimeError(f"the converted model does not load: {printed()}")
    return net


def readers(net: Any, blob: int) -> set[str]:
    """The types of the layers that compute with a blob."""
    types = set()
    for layer in net.layers():
        if blob in layer.bottoms and layer.type in RESHAPES and blob == layer.bottoms[0]:
            types |= {kind for top in layer.tops for kind in readers(net, top)}
        elif blob in layer.bottoms:
            types.add(layer.type)
    return types


def input_type(net: Any, blob: int) -> str:
    """A blob has no type. Embed reads it as integers, and every other layer as floats."""
    types = readers(net, blob)
    if "Embed" in types and len(types) > 1:
        raise NotImplementedError("an input cannot be both indices and numbers")
    return "int32" if "Embed" in types else "float32"


def load(
    model: onnx.ModelProto,
    folder: Path,
    inputs: list[Any],
    off: Collection[str] = (),
    gpu: int | None = None,
) -> Runner:
    if any(x.size == 0 for x in inputs):
        raise NotImplementedError("ncnn has no empty tensors")
    convert(with_shapes_of(inputs, model), folder)
    net = open_net(folder, off, gpu)
    check_layers(net, gpu)
    # pnnx numbers the ports, and only its sample script says which axis it took for the batch.
    batch_axes = {
        name: int(axis) for name, axis in PORT.findall((folder / "model_ncnn.py").read_text())
    }
    shapes = {
        name: [int(size) for size in sizes.split(",") if size]
        for name, sizes in OUTPUT_SHAPE.findall((folder / "model.pnnx.param").read_text())
    }
    if any(0 in shape for shape in shapes.values()):
        raise NotImplementedError("ncnn has no empty tensors")
    # An input that is also an output has the name of the output.
    tops = {layer.name: layer.tops[0] for layer in net.layers() if layer.type == "Input"}
    blobs = [tops[f"in{i}"] for i in range(len(inputs))]
    ports = [(net.blobs()[blob].name, input_type(net, blob)) for blob in blobs]

    def feed(extractor: Any, name: str, x: Any) -> None:
        if x.ndim - (batch_axes[name] != NO_BATCH) > 4:
            raise NotImplementedError("ncnn has at most four axes besides the batch")
        x = np.atleast_1d(x)
        extractor.input(name, ncnn.Mat(x, batch_index=batch_axes[name]).clone())

    def extract(extractor: Any, name: str) -> Any:
        with captured_output() as printed:
            status, blob = extractor.extract(name)
            if status != 0 or blob.empty():
                raise RuntimeError(f"the run failed with status {status}: {printed()}")
        y = np.array(blob.numpy(batch_index=batch_axes[name]))
        # A blob's axes of size 1 come and go. It cannot be a scalar, for which pnnx gives no shape.
        shape = shapes.get(name, [])
        return y.reshape(shape) if y.squeeze().shape == tuple(n for n in shape if n != 1) else y

    def run(inputs: list[Any]) -> list[Any]:
        with net.create_extractor() as extractor:
            for (name, dtype), x in zip(ports, inputs, strict=True):
                feed(extractor, name, stored_as(dtype, x))
            return [extract(extractor, f"out{i}") for i in range(len(model.graph.output))]

    return run


def check_layers(net: Any, gpu: int | None) -> None:
    layers = net.layers()
    fed = {top for layer in layers if layer.type == "Input" for top in layer.tops}
    for layer in layers:
        if fed.intersection(layer.bottoms):
            fed.update(layer.tops)
    names = {blob.name for i, blob in enumerate(net.blobs()) if i in fed}
    if not any(name.startswith("out") for name in names):
        raise NotImplementedError("pnnx made every output a constant, with ONNX Runtime")
    working = [layer for layer in layers if layer.type not in PLUMBING]
    if gpu is not None and working and not any(layer.support_vulkan for layer in working):
        raise NotImplementedError(f"no layer would run on the GPU, not even {working[0].type}")


repro = repro_of(load)


def prepare_on(gpu: int | None, model: onnx.ModelProto, disabled: Iterable[str]) -> Prepared:
    check_ports(model.graph)
    for port in model.graph.output:
        if not (name := type_name(port) or "float32").startswith("float"):
            raise NotImplementedError(f"ncnn has no outputs of {name}")
    off = switched_off(disabled, optimizers)
    return Prepared(model, functools.partial(load, off=off, gpu=gpu), LACKS)


def prepare(
    model: onnx.ModelProto, device: str = "CPU", disabled_optimizers: Iterable[str] = ()
) -> Prepared:
    return prepare_on(None, model, disabled_optimizers)


def supports_device(device: str) -> bool:
    return device == "CPU"
