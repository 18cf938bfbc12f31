import json
from pathlib import Path

file = Path("count.txt")
count = file.read_text(errors="replace").strip() if file.is_file() else ""
checks = [("it is a number", 20, count.isdigit()), ("it is right", 80, count == "37")]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
