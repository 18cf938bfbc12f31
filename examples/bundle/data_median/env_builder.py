from pathlib import Path


def build_env() -> None:
    code = "def median(values):\n    return sorted(values)[len(values) // 2]\n"
    Path("stats.py").write_text(code)
