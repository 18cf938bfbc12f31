import json
from pathlib import Path

file = Path("addresses.txt")
lines = file.read_text(errors="replace").split() if file.is_file() else []
expected = [f"{name}@example.com" for name in ("admin", "help", "sales")]
checks = [("each once", 60, sorted(lines) == expected), ("in order", 40, lines == expected)]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
