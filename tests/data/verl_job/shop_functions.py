"""A function tool in verl's form, for the oracle test."""

from verl.tools.function_tool import function_tool


@function_tool
def multiply(a: int, b: int) -> dict:
    """Multiplies two numbers.

    Args:
        a: The first.
        b: The second.
    """
    return {"product": a * b}
