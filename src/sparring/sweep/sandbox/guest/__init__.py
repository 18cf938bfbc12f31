"""Scripts that run inside the sandbox, on the standard library of Python 3.9 or later."""
