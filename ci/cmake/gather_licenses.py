"""Copies each conda package's licence texts to PREFIX/share/licenses, where the install looks.

Conda leaves them in its package cache, which may be emptied at any time.
"""

import json
import shutil
import sys
from pathlib import Path


def gather(prefix: Path) -> None:
    for record in (prefix / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text(encoding="utf-8"))
        texts = Path(package.get("link", {}).get("source", prefix)) / "info" / "licenses"
        if texts.is_dir():
            target = prefix / "share" / "licenses" / package["name"]
            # An existing file may be a hard link into the cache, and must not be written through.
            for text in filter(Path.is_file, texts.rglob("*")):
                copy = target / text.relative_to(texts)
                if not copy.exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(text, copy)


if __name__ == "__main__":
    gather(Path(sys.argv[1]))
