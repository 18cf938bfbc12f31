"""Starts two ranks as `--learners 2` does, on a machine that seems to have one GPU.

Each notes what it chose, in the folder that is named.
"""

import json
import os
import sys
import threading
from pathlib import Path

import torch

from sparring.runs.sources import read_overrides
from sparring.training.learner import ranks


def note_choices(folder):
    torch.cuda.device_count = lambda: 1
    torch.cuda.set_device = lambda _: None
    group = ranks.join()
    choices = {
        "nccl": torch.distributed.is_initialized(),
        "sum": group.add_up(torch.ones(1)).item(),
        "interface": os.environ.get("NCCL_SOCKET_IFNAME"),
    }
    Path(folder, f"{group.rank}.json").write_text(json.dumps(choices))
    group.leave()


if __name__ == "__main__":
    if "RANK" in os.environ:
        note_choices(sys.argv[1])
    else:
        ranks.dying_with_parent = lambda _: [sys.executable, "-m", __spec__.name, sys.argv[1]]
        ranks.launch(read_overrides("leduc").fresh(), 2, [], threading.Event())
