"""Where a torch network runs."""

import warnings

import torch

from sparring.errors import InputError


def choose_device(wanted: str) -> torch.device:
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(wanted)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        cause = why_no_cuda() or f"it sees {torch.cuda.device_count()}"
        raise InputError(
            f'device {wanted} was asked for, but torch cannot use it: {cause}; use "auto" or "cpu"'
        )
    if device.type == "cuda" and device.index is None:  # each thread has its own current one
        return torch.device("cuda", torch.cuda.current_device())
    return device


def gpu_count() -> int:
    return 0 if why_no_cuda() else torch.cuda.device_count()


def why_no_cuda() -> str:
    """In torch's words, such as that the driver is too old; "" if a GPU can be used."""
    with warnings.catch_warnings(action="ignore"):
        try:
            if not torch.cuda.is_available():
                torch.cuda.init()  # type: ignore[no-untyped-call]
        except (AssertionError, RuntimeError) as error:
            return " ".join(str(error).split()).rstrip(".")[:400]
    return ""


def seed_torch(seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # rare features' moments decay into slow numbers
