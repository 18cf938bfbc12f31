"""Where a torch network runs."""

import torch

from sparring.errors import InputError


def choose_device(wanted: str) -> torch.device:
    if wanted == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(wanted)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device {wanted} was asked for, but torch sees {torch.cuda.device_count()} CUDA "
            'devices; use "auto" or "cpu"'
        )
    return device


def seed_torch(seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # rare features' moments decay into slow numbers
