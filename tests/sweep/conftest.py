from tests.sweeps import without_sweep_variables  # noqa: F401
