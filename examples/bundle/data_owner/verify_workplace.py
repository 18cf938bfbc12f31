import json
from pathlib import Path

file = Path("owner.txt")
owner = file.read_text(errors="replace").strip() if file.is_file() else ""
checks = [("the owner is right", 100, owner == f"user{4417 * 31 % 997}")]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
