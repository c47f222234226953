"""IREE's importer, compiler and runtime, behind ONNX's backend interface. It has no telemetry."""

import functools
import importlib.metadata
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import iree.runtime
import numpy as np
import onnx
from common import switched_off, type_name
from compiling import Prepared, Runner, call_tool, check_ports, ending, with_shapes_of
from iree.compiler.extras import onnx_importer
from iree.compiler.ir import Context
from iree.compiler.tools.binaries import find_tool
from standalone import repro_of

runtime_name = "IREE"
runtime_version = importlib.metadata.version("iree-base-compiler")

# Those that are on by default, and the flag of each.
PASSES = {
    "propagate_transposes": "--iree-global-opt-propagate-transposes",
    "const_expr_hoisting": "--iree-opt-const-expr-hoisting",
    "const_eval": "--iree-opt-const-eval",
    "fuse_multi_reduction": "--iree-dispatch-creation-element-wise-fuse-multi-reduction",
    "fuse_multi_use": "--iree-dispatch-creation-fuse-multi-use",
    "reassociate_fp_reductions": "--iree-llvmcpu-reassociate-fp-reductions",
}
optimizers = list(PASSES)

TARGETS = {
    "local-sync": [
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=host",
    ],
    "vulkan": ["--iree-hal-target-device=vulkan"],
}
FLAGS = [
    # By default it narrows the buffers of float64, and still labels them float64.
    "--iree-input-demote-f64-to-f32=false",
    "--mlir-disable-threading",
    "--mlir-print-op-on-diagnostic=false",
]
# It lacks the old versions of many ops. Such a model is converted, as by its `--opset-version`.
OPSET = 17

LACKS = re.compile(
    r"failed to legalize (unresolved|operation '(torch|arith|math|memref|vector))"
    r"|failed to convert SPIR-V type"
    r"|(?i:unsupported|unimplemented|not (yet )?supported|not implemented|only supports?)"
)
# Without its place, and without the op's operands and types, though with its name in ONNX.
DIAGNOSTIC = re.compile(
    r'(?:error|ERROR): (?:loc\(.*?\): )?(.*?)(?:: %(?:.*?name = "onnx\.(\w+)")?.*)?$', re.M
)


def import_model(model: onnx.ModelProto, file: Path) -> None:
    """What `iree-import-onnx` does."""
    model.graph.name = "main"
    info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
    module = info.create_module(context=Context()).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    module.verify()
    with file.open("wb") as stream:
        module.write_bytecode(stream)


def compile_model(file: Path, flags: Sequence[str]) -> bytes:
    status, printed = call_tool(Path(find_tool("iree-compile")), file, "-o=model.vmfb", *flags)
    if status != 0:
        text, op = next(iter(DIAGNOSTIC.findall(printed)), ("", ""))
        words = [ending("iree-compile", status), op, text]
        raise RuntimeError(": ".join(filter(None, words)))
    return file.with_name("model.vmfb").read_bytes()


def program_of(model: onnx.ModelProto, folder: Path, flags: Sequence[str]) -> bytes:
    import_model(model, folder / "model.mlirbc")
    try:
        return compile_model(folder / "model.mlirbc", flags)
    except RuntimeError as error:
        opsets = [it.version for it in model.opset_import if it.domain in ("", "ai.onnx")]
        if "'torch.operator'" not in str(error) or min(opsets, default=OPSET) >= OPSET:
            raise
        try:
            model = onnx.version_converter.convert_version(model, OPSET)
        except Exception:
            raise error from None
    return program_of(model, folder, flags)


def downloaded(y: Any, device: Any) -> Any:
    """Its own `to_host` has the device write to NumPy's memory, which Vulkan finds misaligned."""
    rt, source = iree.runtime, y._buffer_view.get_buffer()
    staging = device.allocator.allocate_buffer(
        memory_type=int(rt.MemoryType.HOST_LOCAL | rt.MemoryType.DEVICE_VISIBLE),
        allowed_usage=int(rt.BufferUsage.TRANSFER_TARGET | rt.BufferUsage.MAPPING_SCOPED),
        allocation_size=source.byte_length(),
    )
    semaphore = device.create_semaphore(0)
    before, after = (rt.HalFence.create_at(semaphore, step) for step in (0, 1))
    device.queue_copy(source, staging, before, after)
    after.wait()
    return np.array(staging.map().asarray(y.shape, y.dtype))


def array(y: Any, declared: str, device: Any) -> Any:
    y = np.empty(y.shape, y.dtype) if 0 in y.shape else downloaded(y, device)
    # Its integers have no sign of their own.
    return y.view(declared) if declared == f"u{y.dtype.name}" else y


def load(
    model: onnx.ModelProto,
    folder: Path,
    inputs: list[Any],
    driver: str = "local-sync",
    index: int = 0,
    flags: Sequence[str] = (),
) -> Runner:
    program = program_of(with_shapes_of(inputs, model), folder, [*TARGETS[driver], *FLAGS, *flags])
    types = [type_name(port) for port in model.graph.output]
    found = iree.runtime.get_driver(driver)
    info = found.query_available_devices()[index]

    def start() -> Runner:
        device = found.create_device(info)
        config = iree.runtime.Config(device=device)
        module = iree.runtime.VmModule.copy_buffer(config.vm_instance, program)
        context = iree.runtime.VmContext(config.vm_instance, [*config.default_vm_modules, module])
        main = iree.runtime.FunctionInvoker(context, device, module.lookup_function("main"))

        def run(inputs: list[Any]) -> list[Any]:
            outputs = main(*inputs) if len(types) > 1 else [main(*inputs)]
            return [array(y, name, device) for y, name in zip(outputs, types, strict=True)]

        return run

    # On lavapipe, a thread spins for as long as the device is open.
    return (lambda inputs: start()(inputs)) if "llvmpipe" in info["name"] else start()


repro = repro_of(load)


def prepare_on(
    driver: str, index: int, model: onnx.ModelProto, flags: str, disabled: Iterable[str]
) -> Prepared:
    check_ports(model.graph)
    off = [f"{PASSES[name]}=false" for name in switched_off(disabled, optimizers)]
    words = [*shlex.split(flags), *off]
    return Prepared(model, functools.partial(load, driver=driver, index=index, flags=words), LACKS)


def prepare(
    model: onnx.ModelProto,
    device: str = "CPU",
    flags: str = "",
    disabled_optimizers: Iterable[str] = (),
) -> Prepared:
    return prepare_on("local-sync", 0, model, flags, disabled_optimizers)


def supports_device(device: str) -> bool:
    return device == "CPU"
