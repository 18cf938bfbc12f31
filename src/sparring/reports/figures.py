"""Single figures, and tables of them."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size


def mbb_text(mbb: float, interval: Sequence[float]) -> str:
    return f"{mbb:+,.0f} [{interval[0]:+,.0f}, {interval[1]:+,.0f}]"


def share_text(share: float, interval: Sequence[float]) -> str:
    return f"{share:.2%} [{interval[0]:.2%}, {interval[1]:.2%}]"


def illegal_text(illegal: int, replies: int) -> str:
    return f"{illegal:,} of {replies:,} replies held no legal move ({illegal / replies:.1%})"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's lines. Chinese takes two columns a character."""
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(["", *map(set_cell_size, row, widths)]).rstrip() for row in rows]
