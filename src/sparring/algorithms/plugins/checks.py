"""What a plug-in's torch code must give back."""

from torch import Tensor, nn

from sparring.errors import InputError


def checked_module(module: object) -> nn.Module:
    if not isinstance(module, nn.Module) or not list(module.parameters()):
        raise InputError("build must return a torch.nn.Module that has parameters")
    return module


def checked_term(term: object, method: str = "loss") -> Tensor:
    if not isinstance(term, Tensor) or term.ndim:
        found = f"shape {list(term.shape)}" if isinstance(term, Tensor) else type(term).__name__
        raise InputError(f"{method} must return a scalar tensor, not {found}")
    return term
