"""Compiles ONNX models with burn-onnx, many to a crate, and remembers what became of each.

Usage: compiler.py HOME FOLDER...  HOME holds the built library and the cache.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

MODELS_PER_CRATE = 200
LONGEST_IMPORT = 300  # Seconds.
LACKS = re.compile(
    r"[Uu]nsupported|[Nn]ot (yet |currently )?(supported|implemented)|[Oo]nly\b.*\bsupport"
    r"|does not (currently )?support|Capabilities::|[Cc]ustom op|must be a power of two"
    r"|must be (a )?(static|constant|compile-time)"
)
MODULE = '#[path = "{source}"]\nmod m{key};\n'
LOADER = (
    '("{key}", |w, d| parity_burn::runner('
    "m{key}::Model::from_file(w, d), m{key}::Model::forward, d)),"
)


def failure(stage: str, printed: str) -> dict[str, str]:
    """The reply for a process that has panicked. It keeps the message, and not the backtrace."""
    panic = re.search(
        r"panicked at [^\n]*:\n(.*?)(?:\nnote: run with|\nstack backtrace|\n\nthread|\Z)",
        printed,
        re.S,
    )
    message = re.sub(
        r"Failed to parse ONNX file '.*?': ", "", panic[1] if panic else printed[-500:]
    )
    message = message.split("\nBacktrace:")[0].rpartition("Caused by:")[2]
    message = " ".join(message.split())[:500]
    return {"unsupported" if LACKS.search(message) else "error": f"{stage}: {message}"}


class Compiler:
    def __init__(self, home: Path) -> None:
        self.build = json.loads((home / "build.json").read_text())
        self.cache = home / "cache"
        libraries = {"LD_LIBRARY_PATH": os.pathsep.join(self.build["libraries"])}
        self.env = self.build["env"] | os.environ | libraries

    def add(self, model: bytes, external_data: dict[str, bytes]) -> Path:
        """Returns the model's folder in the cache."""
        digest = hashlib.sha256(model)
        for location in sorted(external_data):
            digest.update(external_data[location])
        folder = self.cache / digest.hexdigest()[:24]
        if not folder.exists():
            draft = Path(tempfile.mkdtemp(dir=self.cache))
            for location, data in {**external_data, "model.onnx": model}.items():
                file = (draft / location).resolve()
                if not file.is_relative_to(draft.resolve()):
                    raise ValueError(f"{location} is not in the model's folder")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
            try:
                draft.rename(folder)
            except OSError:  # Another worker has the same model.
                shutil.rmtree(draft)
        return folder

    def outcome(self, folder: Path) -> dict[str, str] | None:
        """The "program" that runs the model, or else its "error" or why it is "unsupported"."""
        file = folder / "outcome.json"
        return json.loads(file.read_text()) if file.exists() else None

    def settle(self, folder: Path, outcome: dict[str, str]) -> None:
        draft = folder / f"outcome.{os.getpid()}"
        draft.write_text(json.dumps(outcome))
        draft.rename(folder / "outcome.json")

    def import_model(self, folder: Path) -> bool:
        words = [self.build["importer"], "model.onnx", "."]
        try:
            done = subprocess.run(
                words, cwd=folder, env=self.env, capture_output=True, timeout=LONGEST_IMPORT
            )
        except subprocess.TimeoutExpired:
            self.settle(folder, {"error": f"import: no result after {LONGEST_IMPORT} s"})
            return False
        if done.returncode != 0:
            self.settle(folder, failure("import", done.stderr.decode(errors="replace")))
        return done.returncode == 0

    def rustc(self, source: str, program: Path) -> subprocess.CompletedProcess[str]:
        words = [*self.build["rustc"], "--error-format=json", "-o", str(program), "-"]
        return subprocess.run(words, input=source, capture_output=True, text=True)

    def compile(self, folders: list[Path]) -> None:
        """A model that does not compile is taken out, and the rest are tried again."""
        folders = [folder for folder in folders if self.import_model(folder)]
        while folders:
            program = Path(tempfile.mkdtemp(prefix="crate-", dir=self.cache)) / "models"
            done = self.rustc(crate_source(folders), program)
            if done.returncode == 0:
                for folder in folders:
                    self.settle(folder, {"program": str(program)})
                return
            shutil.rmtree(program.parent)
            faults = faults_by_model(done.stderr, folders)
            if not faults and len(folders) > 1:
                self.compile(folders[::2])
                folders = folders[1::2]
                continue
            if not faults:  # Not the model's fault, as with a full disk, so it is not remembered.
                raise RuntimeError(f"rustc failed: {done.stderr[-500:]}")
            for folder, message in faults.items():
                self.settle(folder, {"error": f"the generated code does not compile: {message}"})
            folders = [folder for folder in folders if folder not in faults]


def crate_source(folders: list[Path]) -> str:
    modules = "".join(MODULE.format(source=f / "model.rs", key=f.name) for f in folders)
    loaders = "\n".join(LOADER.format(key=folder.name) for folder in folders)
    return f"""extern crate alloc;
{modules}
fn main() {{
    parity_burn::serve(&std::env::args().nth(1).unwrap(), &[
{loaders}
    ]);
}}"""


def faults_by_model(printed: str, folders: list[Path]) -> dict[Path, str]:
    faults: dict[Path, str] = {}
    for line in printed.splitlines():
        diagnostic: dict[str, Any] = json.loads(line) if line.startswith("{") else {}
        if diagnostic.get("level") != "error":
            continue
        places = json.dumps([span for span in diagnostic["spans"] if span["is_primary"]])
        for folder in folders:
            if folder.name in places:
                faults.setdefault(folder, diagnostic["message"].replace(f"m{folder.name}::", ""))
    return faults


def main() -> None:
    home, *roots = map(Path, sys.argv[1:])
    compiler = Compiler(home.resolve())
    models = [model for root in roots for model in sorted(root.rglob("model.onnx"))]
    folders = list(dict.fromkeys(compiler.add(model.read_bytes(), {}) for model in models))
    new = [folder for folder in folders if not compiler.outcome(folder)]
    crates = [new[i : i + MODELS_PER_CRATE] for i in range(0, len(new), MODELS_PER_CRATE)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done, _ in enumerate(pool.map(compiler.compile, crates), 1):
            print(f"{done}/{len(crates)} crates", file=sys.stderr)
    compiled = sum("program" in (compiler.outcome(folder) or {}) for folder in folders)
    print(f"Burn compiled {compiled} of {len(folders)} different models.")


if __name__ == "__main__":
    main()
