"""What the processor that kernels are compiled for can do."""

from numba.core.registry import cpu_target


def has_halves() -> bool:
    """Whether it converts 16-bit floats. Without that, LLVM would abort the process."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    return triple.startswith(("aarch64", "arm64")) or "+f16c" in features
