"""Copies each package's licence texts to PREFIX/share/licenses, where the install looks.

Conda leaves them in its package cache, which may be emptied at any time.
"""

import json
import re
import shutil
import sys
from importlib.metadata import files
from pathlib import Path

# The wheels whose code or data the install holds.
WHEELS = ["onnx", "onnxruntime"]


def keep(text: Path, copy: Path) -> None:
    # An existing file may be a hard link into the cache, and must not be written through.
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(text, copy)


def gather(prefix: Path) -> None:
    licenses = prefix / "share" / "licenses"
    for record in (prefix / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text(encoding="utf-8"))
        texts = Path(package.get("link", {}).get("source", prefix)) / "info" / "licenses"
        for text in filter(Path.is_file, texts.rglob("*")):
            keep(text, licenses / package["name"] / text.relative_to(texts))
    for wheel in WHEELS:
        for file in files(wheel) or []:
            if re.match("LICENSE|NOTICE|ThirdPartyNotices", file.name):
                keep(Path(file.locate()), licenses / wheel / file.name)


if __name__ == "__main__":
    gather(Path(sys.argv[1]))
