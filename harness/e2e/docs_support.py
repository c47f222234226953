"""Reading the manual's pages, and following them in a stand-in for a checkout.

docs/contributing/testing.md says how a page marks its commands, their output and their files.
"""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from external_support import cached
from support import BUILD, PROGRAM, ROOT, environment

MANUAL = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))
PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", *MANUAL]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
SHELL = ("sh", "console")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    lead: str  # The prose since the block before, on one line.

    @property
    def saved_as(self):
        found = re.search(r"[Ss]ave [^`]* as `([^`]+)`:$", self.lead)
        return found and found[1]

    @property
    def quoted_from(self):
        found = re.search(r"is from \[?`([^`]+)`(\]\(.*\))?:$", self.lead)
        return found and found[1]


@dataclass(frozen=True)
class Command:
    text: str  # On one line, and without its comment.
    status: int
    output: str | None  # None where the page does not show it.


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str


def read_blocks(markdown):
    blocks, end = [], 0
    for fence in FENCE.finditer(markdown):
        text = re.sub(rf"^{fence[1]}", "", fence[3], flags=re.M)
        blocks.append(Block(fence[2], text, " ".join(markdown[end : fence.start()].split())))
        end = fence.end()
    return blocks


def prose_of(markdown):
    return FENCE.sub("", markdown)


def read_command(line, output=None):
    text, _, comment = line.partition("  # ")
    status = re.search(r"Exits (\d+)", comment)
    return Command(" ".join(text.split()), int(status[1]) if status else 0, output)


def commands_of(block):
    text = block.text.replace("\\\n", " ")
    if block.language == "sh":
        return [read_command(line) for line in text.splitlines() if line]
    if block.language == "console":
        before, *entries = re.split(r"^\$ ", text, flags=re.M)
        assert not before, f"a console block must start with a command: {before}"
        return [read_command(*entry.split("\n", 1)) for entry in entries]
    return []


def is_shown_by(shown, real):
    """`...` stands for any lines, or within a line for any text. The times of bench may differ."""

    def lines(text):
        text = re.sub(r"^( +\d+\.\d+){3} ", "TIMES ", text, flags=re.M)
        return [line.rstrip() for line in text.strip("\n").splitlines()]

    def pattern(line):
        if line.strip() == "...":
            return r"(?:.*\n)*?"
        return ".*".join(map(re.escape, line.split("..."))) + r"\n"

    whole = "".join(f"{line}\n" for line in lines(real))
    return re.fullmatch("".join(map(pattern, lines(shown))), whole) is not None


def make_checkout(folder):
    """A built checkout that a page may change. Its scripts are the real ones, but never build."""
    for name in ("backends", "ci", "docs", "expected", "harness", "models", "patterns", "python"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    with (folder / "ci/setup.sh").open("a") as setup:
        setup.write("build() { :; }\n")
    (folder / "reports").mkdir()
    (folder / ".deps").symlink_to(sys.prefix)

    # The program looks for its suites beside its own file, so that cannot be a link.
    build = folder / "build"
    (build / "bin").mkdir(parents=True)
    shutil.copy(PROGRAM, build / "bin")
    for path in [*BUILD.iterdir(), *BUILD.glob("bin/*")]:
        link = build / path.relative_to(BUILD)
        is_written = path.name in ("share", "_CPack_Packages") or path.suffix == ".gz"
        if not link.exists() and not is_written:
            link.symlink_to(path)
    # The reader has compilers, and this machine need have none but the pinned ones.
    compiler = cached("CMAKE_CXX_COMPILER")
    (build / "bin/c++").symlink_to(compiler)
    (build / "bin/cc").symlink_to(compiler.replace("clang++", "clang").replace("g++", "gcc"))
    bundle = build / "share/onnx-parity"
    bundle.mkdir(parents=True)
    for name in ("onnx", "microsoft"):
        (bundle / name).symlink_to(BUILD / "share/onnx-parity" / name)
    for name in ("models", "expected", "patterns"):
        (bundle / name).symlink_to(folder / name)


def as_if_installed(checkout):
    return {"PYTHONPATH": str(checkout / "python"), "PYTEST_PLUGINS": "onnx_parity.pytest_plugin"}


def follow(steps, folder):
    """Saves each Block and runs each Command, in one shell. Gives an Outcome for each."""
    checkout, records = folder / "onnx-parity", folder / "records"
    make_checkout(checkout)
    records.mkdir()
    script = ["set -o pipefail", 'export PATH="$PWD/build/bin:$PWD/.deps/bin:$PATH"']
    for number, step in enumerate(steps):
        if isinstance(step, Block):
            path = shlex.quote(step.saved_as)
            line = f'mkdir -p "$(dirname {path})" && printf %s {shlex.quote(step.text)} >{path}'
        else:
            line = step.text
        record = shlex.quote(str(records / str(number)))
        script.append(f"{{ {line}\n}} >{record}.out 2>{record}.err; echo $? >{record}.status")
    subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=checkout,
        env=environment(LC_ALL="C.UTF-8", **as_if_installed(checkout)),
        stdin=subprocess.DEVNULL,
        check=True,
    )
    shutil.rmtree(checkout)

    def read(number, part):
        return (records / f"{number}.{part}").read_text(errors="replace")

    return [
        Outcome(int(read(n, "status")), read(n, "out"), read(n, "err")) for n in range(len(steps))
    ]
