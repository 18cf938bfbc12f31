import json
from pathlib import Path

file = Path("greeting.txt")
text = file.read_text(errors="replace") if file.is_file() else ""
checks = [("the file exists", 40, file.is_file()), ("it says hello", 60, text.strip() == "hello")]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
