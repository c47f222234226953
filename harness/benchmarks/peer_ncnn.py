"""peer_ncnn.py MODEL: prints the steady milliseconds of an image model in ncnn, on Vulkan."""

import statistics
import subprocess
import sys
import sysconfig
import tempfile
import timeit
from pathlib import Path

import ncnn
import numpy as np
import onnx
from onnx import version_converter

CONVERTER = Path(sysconfig.get_path("purelib")) / "pnnx" / "pnnx"


def steady_milliseconds(path: Path, folder: Path) -> float:
    model = version_converter.convert_version(onnx.load(path), 17)
    onnx.save(model, folder / "model.onnx")
    subprocess.run([CONVERTER, "model.onnx", "fp16=0"], cwd=folder, capture_output=True, check=True)
    if ncnn.get_gpu_count() == 0:
        sys.exit("ncnn found no Vulkan device, and would run on its own CPU code")
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.set_vulkan_device(0)
    net.load_param(str(folder / "model.ncnn.param"))
    net.load_model(str(folder / "model.ncnn.bin"))
    shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
    image = np.random.default_rng(0).random(shape[1:], np.float32)

    def run() -> None:
        extractor = net.create_extractor()
        extractor.input("in0", ncnn.Mat(image).clone())
        if extractor.extract("out0")[0] != 0:
            sys.exit("ncnn failed")

    return 1000 * statistics.median(timeit.repeat(run, number=1, repeat=6)[1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(steady_milliseconds(Path(sys.argv[1]), Path(scratch)))
