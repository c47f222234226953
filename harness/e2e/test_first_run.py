"""A fresh CI machine gives the same result as a used one."""

import os
from pathlib import Path


def test_workers_start_lavapipe_together_with_no_runtime_folder(parity):
    folder = Path(f"/tmp/xdg-runtime-mesa-{os.getuid()}")
    # Left to Mesa, about half of these runs lose a race to make the folder.
    for _ in range(10):
        if folder.exists():
            folder.rmdir()
        run = parity("run", "models/relu", "models/add_int", "--backend", "vulkan", "--jobs", "2")
        assert run.status == 0, run.stderr
