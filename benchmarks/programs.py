"""Outside programs that benchmarks need. An environment variable names each."""

import os
import sys

PROGRAMS = {
    "PIKAFISH": "a build of Pikafish-HCE (skystarspython/Pikafish-HCE)",
    "ACPC_SERVER": "the folder project_acpc_server, with its dealer and example player built",
    "PYTHON_36": "a Python 3.6 that has NumPy",
    "POSTFLOP_SOLVER": "a program that does with b-inary/postflop-solver, on one thread, what "
    "benchmarks/one_solve.py does with Sparring; it reads `Case.theirs` of solver_spots.py",
}


def program(variable: str) -> str:
    if not (path := os.environ.get(variable)):
        sys.exit(f"set {variable} to the path of {PROGRAMS[variable]}")
    return path
