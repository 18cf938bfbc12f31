import subprocess
import sys

import pytest

SERVICE = """
from sparring.runtime.processes.environment import set_defaults, users_environment
set_defaults({"OMP_NUM_THREADS": "1"})
print({name: value for name, value in users_environment().items() if "OMP" in name})
"""
LAUNCHER = f"""
import os, subprocess, sys
from sparring.runtime.processes.environment import set_defaults
set_defaults({{"OMP_NUM_THREADS": "1"}})
subprocess.run([sys.executable, "-c", {SERVICE!r}], check=True)
"""


@pytest.mark.parametrize("given", [{}, {"OMP_NUM_THREADS": "1"}, {"OMP_NUM_THREADS": "8"}])
def test_a_launched_service_tells_the_users_variables_from_our_defaults(given):
    shown = subprocess.check_output([sys.executable, "-c", LAUNCHER], env=given, text=True)
    assert shown.strip() == str(given)
