"""Installs FILE's packages into PREFIX with rattler, conda's solver and installer as a library."""

import asyncio
import subprocess
import sys
from pathlib import Path

import rattler
import yaml


async def create(file: Path, prefix: Path) -> None:
    wanted = yaml.safe_load(file.read_text(encoding="utf-8"))
    specs = [rattler.MatchSpec(e) for e in wanted["dependencies"] if isinstance(e, str)]
    wheels = [pin for e in wanted["dependencies"] if isinstance(e, dict) for pin in e["pip"]]
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(wanted["channels"], specs, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)
    # -I, so that pip does not count this process's packages as installed.
    pip = [str(prefix / "bin/python"), "-I", "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, *wheels], check=True)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
