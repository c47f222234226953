"""ncnn on a Vulkan device. It runs the layers that have no shader on the CPU."""

from collections.abc import Iterable

import ncnn
import ncnn_backend
import onnx
from compiling import Prepared, gpu_index
from standalone import repro_of

runtime_name = ncnn_backend.runtime_name
runtime_version = ncnn_backend.runtime_version
storage_types = ncnn_backend.storage_types
optimizers = ncnn_backend.optimizers
repro = repro_of(ncnn_backend.load, gpu=0)


def index_of(device: str) -> int:
    return gpu_index(device, ncnn.get_default_gpu_index())


def prepare(
    model: onnx.ModelProto, device: str = "CPU", disabled_optimizers: Iterable[str] = ()
) -> Prepared:
    return ncnn_backend.prepare_on(index_of(device), model, disabled_optimizers)


def supports_device(device: str) -> bool:
    return index_of(device) in range(ncnn.get_gpu_count())


def device_name(device: str) -> str:
    return str(ncnn.get_gpu_info(index_of(device)).device_name())
