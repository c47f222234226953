"""IREE on a Vulkan device, compiled for its default target unless the flags name another."""

from collections.abc import Iterable

import iree.runtime
import iree_backend
import onnx
from compiling import Prepared, gpu_index
from standalone import repro_of

runtime_name = iree_backend.runtime_name
runtime_version = iree_backend.runtime_version
optimizers = [name for name, flag in iree_backend.PASSES.items() if "llvmcpu" not in flag]
repro = repro_of(iree_backend.load, driver="vulkan")

DEVICES = iree.runtime.get_driver("vulkan").query_available_devices()


def prepare(
    model: onnx.ModelProto,
    device: str = "CPU",
    flags: str = "",
    disabled_optimizers: Iterable[str] = (),
) -> Prepared:
    return iree_backend.prepare_on("vulkan", gpu_index(device), model, flags, disabled_optimizers)


def supports_device(device: str) -> bool:
    return gpu_index(device) in range(len(DEVICES))


def device_name(device: str) -> str:
    return str(DEVICES[gpu_index(device)]["name"])
