"""`check_export` on small modules. It runs in the environment of pytorch.yml."""

import copy
import inspect

import pytest
import torch
from onnx_parity import ExportError, assert_parity, check_export
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")
EXPORTERS = pytest.mark.parametrize("dynamo", [False, True])


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(16), nn.Linear(16, 32), nn.Linear(32, 16)
        self.drop = nn.Dropout(0.5)
        self.gain = 0.5

    def forward(self, x):
        wide = self.up(self.norm(x))
        return x + self.drop(self.down(torch.tanh(wide * self.gain)))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.bn = nn.Conv1d(4, 16, 3, padding=1), nn.BatchNorm1d(16)
        self.bn.running_var.uniform_(0.5, 2)
        self.blocks = nn.ModuleList(Block() for _ in range(3))

    def forward(self, sound, bias=None):
        x = self.bn(self.conv(sound)).relu().transpose(1, 2)
        for block in self.blocks:
            x = block(x)
        return {"states": x, "more": (x.mean(1) + bias, [x[:, 0]])}


@pytest.fixture
def net():
    torch.manual_seed(0)
    return Net().eval()


SOUND, BIAS = torch.randn(2, 4, 9), torch.randn(16)


def export(module, file, dynamo, args=(SOUND,), **options):
    kwargs = {"bias": BIAS} if isinstance(module, Net) else {}
    torch.onnx.export(module, args, file, kwargs=kwargs, dynamo=dynamo, **options)
    return file


def failure(module, args, model=None, **options):
    with pytest.raises(ExportError) as caught:
        check_export(module, args, model, **options)
    return caught.value


@EXPORTERS
@pytest.mark.parametrize("kind", [torch.float32, torch.float16])
def test_a_right_export_passes(net, dynamo, kind):
    options = {"kwargs": {"bias": BIAS.to(kind)}, "export": {"dynamo": dynamo}}
    assert check_export(net.to(kind), (SOUND.to(kind),), **options)


@EXPORTERS
@pytest.mark.parametrize(
    ("submodule", "change", "words"),
    [
        ("blocks.1.norm", "part.eps = 1e-4", "epsilon is 0.0001 in the model, and eps is 1e-05"),
        ("blocks.2.up", "part.weight.data *= 1.001", "its weight differs"),
        ("blocks.0.down", "part.weight.data = part.weight.data.flip(0)", "its weight differs"),
        ("blocks.2.down", "part.bias.data[3] += 0.5", "its bias differs"),
        ("blocks.1", "part.gain = 0.7", ""),
        ("conv", "part.weight.data = part.weight.data.flip(2)", "its weight differs"),
        ("bn", "part.eps = 0.1", ""),
    ],
)
def test_a_fault_names_its_submodule(net, tmp_path, dynamo, submodule, change, words):
    other = copy.deepcopy(net)
    exec(change, {"part": other.get_submodule(submodule)})
    model = export(other, tmp_path / "m.onnx", dynamo)
    error = failure(net, (SOUND,), model, kwargs={"bias": BIAS})
    assert (error.fault, error.submodule) == ("export", submodule)
    assert words in str(error)
    assert f"{__file__}:" in str(error)


def test_the_source_line_is_where_the_submodule_is_called(net, tmp_path):
    other = copy.deepcopy(net)
    other.blocks[1].norm.eps = 1e-2
    error = failure(net, (SOUND,), export(other, tmp_path / "m.onnx", True), kwargs={"bias": BIAS})
    assert f"{__file__}:{inspect.getsourcelines(Block.forward)[1] + 1}\n" in str(error)


class Branching(nn.Module):
    def __init__(self, is_far):
        super().__init__()
        self.first, self.last, self.is_far = nn.Linear(8, 8), nn.Linear(8, 8), is_far

    def forward(self, x):
        y = self.first(x)
        return self.last(y * 2 if self.is_far(x) else y)


@pytest.mark.parametrize(
    ("is_far", "where"),
    [(lambda x: x.shape[1] > 32, "only at   x=1x"), (lambda x: x.abs().max() > 6, "x=1x16x8 in -")],
)
def test_a_branch_that_tracing_fixed_is_found(is_far, where):
    options = {"input_names": ["x"], "dynamic_axes": {"x": {1: "length"}}}
    error = failure(Branching(is_far).eval(), torch.rand(1, 5, 8), export=options)
    assert (error.fault, error.submodule) == ("export", "")
    assert where in str(error)


def test_a_size_that_tracing_fixed_is_the_exports_fault():
    class Flatten(nn.Module):
        def forward(self, x):
            return x.reshape(int(x.shape[0]), 6).tanh()

    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    error = failure(Flatten().eval(), torch.rand(1, 2, 3), export=options)
    assert error.fault == "export"
    assert "batch" in str(error)


@EXPORTERS
def test_an_argument_may_be_keyword_only(dynamo):
    class Shift(nn.Module):
        def forward(self, x, *, by):
            return (x + by).tanh()

    assert check_export(Shift().eval(), SOUND, kwargs={"by": SOUND * 2}, export={"dynamo": dynamo})


def test_training_mode_is_named_and_leaves_the_module_as_it_was(net):
    net.blocks[1].train()
    error = failure(net, (SOUND,), kwargs={"bias": BIAS})
    assert (error.fault, error.submodule) == ("training", "blocks.1.drop")
    variance = net.bn.running_var.clone()
    assert failure(net.train(), (SOUND,), kwargs={"bias": BIAS}).submodule == "bn"
    assert net.training
    assert torch.equal(net.bn.running_var, variance)


@EXPORTERS
def test_a_wrong_runtime_is_not_the_exports_fault(net, tmp_path, dynamo):
    (tmp_path / "wrong.py").write_text("""
import numpy as np
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from reference_backend import Prepared

class Tanh(OpRun):
    def _run(self, x):
        return (np.tanh(x * np.float32(1.01)),)

def prepare(model, device):
    prepared = Prepared(model)
    prepared.evaluator = ReferenceEvaluator(model, new_ops=[Tanh])
    return prepared
""")
    options = {"export": {"dynamo": dynamo}, "backends": f"python:{tmp_path}/wrong.py"}
    error = failure(net, (SOUND,), kwargs={"bias": BIAS}, **options)
    assert (error.fault, error.submodule) == ("runtime", "blocks.0")


def test_a_module_may_be_what_is_expected(tmp_path):
    module = Branching(lambda x: x.shape[1] > 32).eval()
    x = torch.rand(1, 5, 8)
    options = {"input_names": ["x"], "dynamic_axes": {"x": {1: "length"}}}
    model = export(module, tmp_path / "m.onnx", False, (x,), **options)
    assert_parity(model, x, expected=module(x))
    with pytest.raises(AssertionError, match="the fault is the export's"):
        assert_parity(model, x, expected=module)
