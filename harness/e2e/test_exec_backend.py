"""`exec:COMMAND`, on adapters that misbehave to order."""

import json
import re
import shlex
import signal
import sys

import numpy as np
import pytest
from external_support import (
    every_kind_of_value,
    external_data_case,
    int64_case,
    middle_result,
    three_cases,
)
from support import PROGRAM, ROOT, write_case


def spec(code="pass", wrapper="{}"):
    words = [sys.executable, "-S", ROOT / "harness/e2e/echo_adapter.py", code]
    return "echo=exec:" + wrapper.format(shlex.join(map(str, words)))


@pytest.fixture
def echo(parity):
    def run(cases, code="pass", *more, command="run", wrapper="{}"):
        return parity(command, cases, "--backend", spec(code, wrapper), "--jobs", 1, *more)

    return run


def test_every_kind_of_value_goes_there_and_back_and_the_runtime_is_named(echo, tmp_path):
    run = echo(every_kind_of_value(tmp_path))
    assert run.result["verdict"] == "pass"
    (backend,) = run.report["backends"]
    assert (backend["device"], backend["driver"]) == ("Toy", "echo 7.1")


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("reply['unsupported'] = 'later'", "unsupported", "later"),
        ("reply['error'] = 'no luck'", "error", "no luck"),
        ("reply['error'] = 3", "error", '"error" must be a string'),
        ("reply = {'reply_to': request['id'], 'invalid': 'x'}", "error", '"outputs" is missing'),
        ("reply['outputs'] = None", "error", '"outputs" must be a list'),
        ("reply['outputs'] = []", "error", "gave 0 outputs"),
        ("reply['outputs'] = [[13, 5]]", "error", "must be an object"),
        ("y['data'] = y['data'][:8]", "error", "has 6 bytes, and float32[2] takes 8"),
        ("y['data'] = [13, 5]", "error", "not a string of base64"),
        ("y['data'] = 0", "error", "no part 0"),
        ("y['shape'] = [-2]", "error", "whole numbers"),
        ("y['shape'] = [2**40, 2**40]", "error", "output 0"),
        ("y['type'] = 'f32'", "error", '"f32" is not a type'),
        ("y['type'] = 'int32'; y['logical_type'] = 'float32'", "mismatch", "got type int32"),
        ("y['data'] = 'AAAAAAAAAAA='", "mismatch", "2 of 2 wrong"),
        ("sys.exit(3)", "crash", "exited with status 3"),
        ("reply['reply_to'] += 1", "error", "the request's own id"),
    ],
)
def test_a_fault_costs_one_result(echo, tmp_path, fault, verdict, words):
    timeout = 2 if verdict == "timeout" else 60
    result = middle_result(
        echo(three_cases(tmp_path), f"if is_middle: {fault}", "--timeout", timeout)
    )
    assert result["verdict"] == verdict
    assert words in result["message"]


@pytest.mark.parametrize("command", ["run", "triage"])
def test_a_crash_keeps_what_was_printed_on_either_stream(echo, tmp_path, command):
    code = "if is_middle: print('one', flush=True); print('two', file=sys.stderr); os.abort()"
    result = echo(three_cases(tmp_path) / "b", code, command=command, wrapper="{}; exit").result
    assert (result["verdict"], result["signal"]) == ("crash", signal.SIGABRT)
    assert {"one", "two"} <= set(result["stderr"].split())


@pytest.mark.parametrize(
    "noise",
    [
        "print('loading...')",
        "print('no line end {', end='')",
        "print('{' * 100, end='')",
        "reply['progress'] = reply['error'] = None",
        "print(line, end='')",
        "print(json.dumps({'level': 'info', 'id': request['id']}))",
        "print(json.dumps(reply))",
        "print(json.dumps({'reply_to': request['id'], 'progress': 'thinking'}))",
        "os.write(1, b'\\xff\\x00\\r\\n')",
    ],
)
def test_stray_prints_change_nothing(echo, tmp_path, noise):
    run = echo(three_cases(tmp_path), noise)
    assert [result["verdict"] for result in run.results] == ["pass"] * 3


@pytest.mark.parametrize("command", ["run", "triage"])
def test_a_crash_in_freeing_the_last_model_is_not_lost(echo, tmp_path, command):
    result = echo(
        int64_case(tmp_path), "action == 'release' and os.abort()", command=command
    ).result
    assert result["verdict"] == "crash"


def test_neither_side_blocks_when_both_write_much(echo, tmp_path):
    x = np.arange(1 << 18, dtype=np.float32)
    case = write_case(
        tmp_path / "c", "g (float[N] x) => (float[N] y) { y = Identity (x) }", [x], [x]
    )
    code = "print(json.dumps(reply)); print('x' * 10**6, flush=True)"
    assert echo(case, code).result["verdict"] == "pass"


def test_no_path_is_sent_so_a_wrapper_needs_no_shared_disk(echo, tmp_path):
    echo(external_data_case(tmp_path), wrapper="tee sent | (cd / && {}) | sed -u 's/$/\\r/'")
    sent = (tmp_path / "sent").read_text()
    assert str(tmp_path) not in sent
    prepare = json.loads(sent.splitlines()[1])
    assert list(prepare["external_data"].values()) == ["AAAgQQAAoEE="]
    assert prepare["inputs"] == [{"name": "x", "type": "float32", "shape": [2]}]


@pytest.mark.parametrize(("storage", "verdict"), [({}, "mismatch"), ({"int64": "int32"}, "pass")])
def test_storage_must_be_declared(echo, tmp_path, storage, verdict):
    code = (
        f"reply['storage'] = {storage}\nif action == 'run': y.update(type='int32', data='BwAAAA==')"
    )
    assert echo(int64_case(tmp_path), code).result["verdict"] == verdict


@pytest.mark.parametrize("limit", ["reply['types'] = ['float32']", "reply['kinds'] = []"])
def test_what_the_handshake_leaves_out_is_unsupported(echo, tmp_path, limit):
    result = echo(every_kind_of_value(tmp_path), limit).result
    assert (result["verdict"], result["message"][:20]) == ("unsupported", "the adapter takes no")


@pytest.mark.parametrize(
    ("code", "flags", "cause"),
    [
        ("reply['protocol'] = 2", [], "it speaks version 2"),
        ("del reply['version']", [], '"version" is missing'),
        ("reply['storage'] = {'int64': 'float32'}", [], "int64 cannot be stored as float32"),
        ("reply['error'] = 'no licence'", [], "no licence"),
        ("sys.exit('no device')", [], "no device"),
        ("pass", ["--backend-option", "echo.speed=9"], 'no option "speed"'),
        ("reply['emulates_gpu'] = True", ["--require-gpu"], "software device"),
        ("reply['device'] = 'llvmpipe (LLVM 21)'", ["--require-gpu"], "software device"),
    ],
)
def test_an_adapter_that_cannot_start_exits_2(echo, code, flags, cause):
    run = echo("models/relu", code, *flags)
    assert run.status == 2
    assert cause in run.stderr


def test_require_gpu_leaves_an_outside_runtime_no_lavapipe_to_take(echo, tmp_path):
    lister = f"{PROGRAM} backends >devices; {{}}"
    for flags, is_there in [([], True), (["--require-gpu"], False)]:
        assert (
            echo(int64_case(tmp_path / str(is_there)), "pass", *flags, wrapper=lister).status == 0
        )
        assert ("llvmpipe" in (tmp_path / "devices").read_text()) == is_there


def test_an_adapter_is_found_by_name_and_the_users_options_win(parity, tmp_path):
    code = "reply.update(options=['a', 'b'], driver=str(request.get('options')))"
    manifest = {"schema": 1, "spec": spec(code)[5:], "options": {"a": "1", "b": "1"}}
    (tmp_path / "toy.json").write_text(json.dumps(manifest))
    env = {"ONNX_PARITY_ADAPTERS": str(tmp_path)}
    run = parity("backends", "--backend", "toy", "--backend-option", "toy.b=2", env=env)
    assert "{'a': '1', 'b': '2'}" in run.stdout


def check(parity, tmp_path, old="", new=""):
    """Checks the manual's adapter, with one change."""
    source = re.search("```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.S)[1]
    assert old in source
    (tmp_path / "adapter.py").write_text(source.replace(old, new))
    backend = f"mine=exec:{sys.executable} adapter.py"
    return parity("backends", "--check", "--backend", backend, "--timeout", 8)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("array.tobytes()", "array.byteswap().tobytes()", "one Relu"),
        ("engine.run(None, feeds)", "engine.run(None, feeds)[::-1]", "the order of inputs"),
        ("np.asarray(y)", "np.atleast_1d(y)", "a scalar"),
        ("(np.asarray(y))", "(y.astype('i4') if y.dtype == 'i8' else y)", "int64 tensors"),
        ("(np.asarray(y))", "(np.asarray(y).astype('f8').astype(y.dtype))", "int64 tensors"),
        ('{"error": str', '{"unsupported": str', "a run that cannot succeed"),
        ('{"unsupported": str', '{"error": str', "an op that no runtime has"),
        ('reply = {"error": str(error)}', "raise", "a run that cannot succeed"),
        (
            "    try:\n",
            "    if request['do'] == 'release': continue\n    try:\n",
            "unknown requests",
        ),
        ("flush=True)\n", "flush=True)\nimport time; time.sleep(99)\n", "unknown requests"),
        ("    return {}", "    raise NotImplementedError", "one Relu"),
    ],
)
def test_check_names_what_an_adapter_gets_wrong(parity, tmp_path, old, new, fault):
    run = check(parity, tmp_path, old, new)
    assert run.status == 1
    assert f"FAULT    {fault}" in run.stdout


def test_check_explains_a_reply_that_never_comes(parity, tmp_path):
    run = check(parity, tmp_path, ", flush=True")
    assert run.status == 2
    assert "flushed" in run.stdout
