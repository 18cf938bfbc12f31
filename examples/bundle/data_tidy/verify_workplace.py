import json
from pathlib import Path

notes, inbox = ({file.name for file in Path(name).glob("*")} for name in ("notes", "inbox"))
checks = [
    ("the notes have arrived", 60, notes == {"plan.txt", "to do.txt"}),
    ("only the rest remains", 40, inbox == {"photo.png", "old.txt.bak"}),
]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
