import tomllib
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_no_torch_is_allowed_whose_launcher_lacks_signals_to_handle():
    requirements = map(Requirement, PROJECT["dependencies"])
    (torch,) = (requirement for requirement in requirements if requirement.name == "torch")
    assert "2.8.0" not in torch.specifier
