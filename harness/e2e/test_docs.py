"""The manual's commands work, and print what the manual shows."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from docs_support import (
    PAGES,
    SHELL,
    Block,
    Command,
    commands_of,
    follow,
    is_shown_by,
    prose_of,
    read_blocks,
)
from external_support import cached, call
from support import BUILD, ROOT

CI_ENTRY = "it is an entry of CI itself, and would start this test again or repeat another"
READERS_DECODER = "it needs the reader's own decoder, and e2e.steps runs others"
SECOND_BUILD = "it first builds the whole project again with the sanitizers, which takes minutes"

# Every command that is not run here, and why. An entry that ends in a space is a prefix.
NOT_RUN = {
    "ci/test": CI_ENTRY,
    "ci/test -j2": CI_ENTRY,
    "ci/test -R ": CI_ENTRY,
    "ci/lint": CI_ENTRY,
    "ci/lint backends/ops/unary.cpp": CI_ENTRY,
    "ci/sanitize": SECOND_BUILD,
    "ci/fuzz ": SECOND_BUILD,
    "onnx-parity run model.onnx --backend onnxruntime --steps 64": READERS_DECODER,
    "onnx-parity run model.onnx --backend onnxruntime --prompt ": READERS_DECODER,
    "ci/zoo ": "its models are downloads, and .ci/run runs the small ones",
    "adapters/install ": "its runtimes are downloads, and ci/adapters tests most of them",
    "pip install ": "it builds the whole project again",
    "venv/bin/pip install ": "it downloads dependencies, and e2e.wheel installs it without",
    "ci/publish-matrix": "it takes a minute, and e2e.published makes the same runs",
    "ci/adapters": CI_ENTRY,
    "onnx-parity scoreboard": "it runs every installed runtime for minutes",
    "ci/benchmark minilm.onnx": "the model is a download",
    "VK_DRIVER_FILES=/usr/lib/chromium/vk_swiftshader_icd.json ": "e2e.published does the same",
    "onnx-parity-0.2.0-Linux-x86_64/bin/onnx-parity run --require-gpu": "it needs a GPU",
    "array=$(sbatch ": "it needs a Slurm cluster with GPUs",
    "sbatch ": "it needs a Slurm cluster with GPUs",
}
# The one block of another language that holds commands. It needs GitHub's runners, with GPUs.
WORKFLOW = ("docs/known-failures.md", "yaml")

# Real output of a runtime that takes too long to build here.
TRANSCRIPT = ("docs/check-a-backend.md", "transcript")

# Runs of the whole suite whose output no page shows, and which take long. They get a few cases.
FEWER_CASES = (
    "onnx-parity run --backend mine=python:my_backend --expected known ",
    "onnx-parity run --strict-dtypes --out large ",
)
FEW_CASES = "--filter 'models/add_*' --filter 'models/softmax_*'"

# What the README takes the reader to have already.
READERS_FILES = {
    "README.md": [
        "cp build/share/onnx-parity/onnx/node/test_add/model.onnx .",
        "cp model.onnx converted.onnx",
    ]
}

PROGRAMS = (
    r"(\S*/)?onnx-parity(-primitives)?|\.?ci/[a-z-]+|\.deps/bin/\S+"
    r"|python3?|pytest|pip|cmake|ctest|cc"
)
HAS_CHROMIUM = shutil.which("chromium") and shutil.which("chromedriver")


def blocks_of(page):
    return read_blocks((ROOT / page).read_text())


def all_commands():
    return [c.text for page in PAGES for block in blocks_of(page) for c in commands_of(block)]


def is_listed(text, entries):
    return any(text.startswith(e) if e.endswith(" ") else text == e for e in entries)


def steps_of(page):
    steps = [Command(text, 0, None) for text in READERS_FILES.get(page, [])]
    for block in blocks_of(page):
        if block.saved_as:
            steps.append(block)
        for command in commands_of(block):
            # Chromium is a download, which .ci/run makes.
            lacks_chromium = "harness/report/browser/" in command.text and not HAS_CHROMIUM
            if is_listed(command.text, FEWER_CASES):
                steps.append(replace(command, text=f"{command.text} {FEW_CASES}"))
            elif not is_listed(command.text, NOT_RUN) and not lacks_chromium:
                steps.append(command)
    return steps


def faults_in(steps, folder):
    faults = []
    for step, outcome in zip(steps, follow(steps, folder), strict=True):
        command = Command(f"save {step.saved_as}", 0, None) if isinstance(step, Block) else step
        if outcome.status != command.status:
            fault = f"exits {outcome.status}, not {command.status}"
        elif command.output is not None and not is_shown_by(command.output, outcome.stdout):
            fault = "does not print what the page shows"
        else:
            continue
        faults.append(
            f"`{command.text}` {fault}:\n{outcome.stdout[-3000:]}{outcome.stderr[-1000:]}"
        )
    return faults


def is_skipped(page):
    installs = re.search("cmake --install|ci/package", (ROOT / page).read_text())
    return cached("CMAKE_BUILD_TYPE") == "Sanitize" and installs is not None


@pytest.fixture(scope="module")
def readings(request, tmp_path_factory):
    """Follows the selected pages side by side, since the slowest steps each use one core."""
    items = [item for item in request.session.items if "readings" in item.fixturenames]
    pages = [item.callspec.params["page"] for item in items]
    with ThreadPoolExecutor(4) as pool:
        yield {
            page: pool.submit(faults_in, steps_of(page), tmp_path_factory.mktemp("page"))
            for page in pages
            if not is_skipped(page)
        }


@pytest.mark.parametrize("page", [page for page in PAGES if steps_of(page)])
def test_a_reader_can_follow_the_page(page, readings):
    if is_skipped(page):
        pytest.skip("it installs the program, which is for release builds")
    faults = readings[page].result()
    assert not faults, "\n".join(faults)


def test_the_fuzz_script_seeds_its_target_and_starts_it(tmp_path):
    """All of ci/fuzz but the build. `echo` stands in for the fuzzer."""
    page = """
```console
$ mkdir -p build-sanitize/bin && ln -s ../build/share build-sanitize
$ ln -s "$PWD/build/bin/onnx-parity" build-sanitize/bin
$ printf '#!/bin/sh\\necho "$@"' | tee build-sanitize/bin/fuzz_{readers,model} >/dev/null
$ chmod +x build-sanitize/bin/fuzz_*
$ ci/fuzz readers && ci/fuzz model -max_total_time=60
-max_total_time=600 .../fuzz/readers/corpus
-max_total_time=600 ... -max_total_time=60 .../fuzz/model/corpus
$ test -s build-sanitize/fuzz/readers/corpus/seed-0 -a -s build-sanitize/fuzz/model/corpus/seed-0
```
"""
    assert faults_in(commands_of(*read_blocks(page)), tmp_path) == []


def test_a_wrong_status_or_output_is_noticed(tmp_path):
    page = """
```console
$ echo one; echo two
...
t...o
$ echo one; echo two
one
$ false  # Exits 1.
$ false | cat
$ true  # Exits 1.
```
"""
    faults = faults_in(commands_of(*read_blocks(page)), tmp_path)
    assert [fault.split(":")[0] for fault in faults] == [
        "`echo one; echo two` does not print what the page shows",
        "`false | cat` exits 1, not 0",
        "`true` exits 0, not 1",
    ]


@pytest.mark.parametrize("entry", [*NOT_RUN, *FEWER_CASES])
def test_each_exception_is_for_a_command_of_the_manual(entry):
    assert any(is_listed(text, [entry]) for text in all_commands())


def test_the_ctest_entries_that_the_manual_names_exist(tmp_path):
    # From a folder of its own, so that the log of the CTest that runs this test stays whole.
    (tmp_path / "CTestTestfile.cmake").write_text(f'subdirs("{BUILD}")')
    listing = call(cached("CMAKE_CTEST_COMMAND"), "--show-only", cwd=tmp_path)
    text = "".join((ROOT / page).read_text() for page in PAGES)
    named = set(re.findall(r"\b(?:unit|e2e)\.[a-z_]+\b", text))
    assert "unit.core" in named
    assert named <= set(re.findall(r"#\d+: (\S+)", listing))


@pytest.mark.parametrize("page", PAGES)
def test_no_command_hides_outside_a_shell_block(page):
    prose = prose_of((ROOT / page).read_text())
    assert "```" not in prose and "~~~" not in prose, "a block is not closed, or has another form"
    quoted = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose.replace("\\`", ""))]
    quoted += [line.strip() for line in prose.splitlines() if line.startswith("    ")]
    for block in blocks_of(page):
        known = (*SHELL, "c", "cmake", "cpp", "json", "onnx", "python", "text")
        if (page, block.language) == TRANSCRIPT:
            continue
        assert block.language in known or (page, block.language) == WORKFLOW
        if block.language not in SHELL:
            quoted += [line.strip() for line in block.text.splitlines()]
    commands = {text for text in quoted if re.match(rf"(\$|{PROGRAMS}) \S", text)}
    if page == WORKFLOW[0]:
        (workflow,) = (block for block in blocks_of(page) if block.language == WORKFLOW[1])
        commands -= {line.strip() for line in workflow.text.splitlines()}
    assert commands <= set(all_commands())


QUOTATIONS = [block for page in PAGES for block in blocks_of(page) if block.quoted_from]


@pytest.mark.parametrize("block", QUOTATIONS, ids=lambda block: block.quoted_from)
def test_a_quotation_is_the_same_as_its_source(block):
    assert block.text in (ROOT / block.quoted_from).read_text()


def test_contributing_shows_a_whole_op_that_is_tested():
    (block,) = (block for block in blocks_of("CONTRIBUTING.md") if block.language == "cpp")
    assert block.quoted_from == "backends/graph/row_schema_test.cpp"
    assert "Tensor scaled_log_op(" in block.text and '{"com.example.ScaledLog",' in block.text


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\(([^):#]*)#?([^):]*)\)", prose_of((ROOT / page).read_text())
    ):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(target.read_text()), re.M)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in anchors, f"{path}#{anchor}"
