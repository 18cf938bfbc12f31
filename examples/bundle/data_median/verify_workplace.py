import json
import subprocess
import sys
from pathlib import Path


def median(values: list[int]) -> bytes:
    """In a process of its own, so that the model's code cannot stand in for this verifier."""
    command = [sys.executable, "-c", f"import stats; print(float(stats.median({values})))"]
    try:
        return subprocess.run(command, capture_output=True, timeout=10).stdout
    except subprocess.TimeoutExpired:
        return b""


odd, even = median([9, 1, 4]) == b"4.0\n", median([9, 1, 4, 7]) == b"5.5\n"
checks = [("even lengths", 70, even), ("odd ones too", 30, even and odd)]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
