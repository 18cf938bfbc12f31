import json
from pathlib import Path

try:
    totals = dict(json.loads(Path("totals.json").read_text()))
except (OSError, TypeError, ValueError):
    totals = {}
expected = [("北京", 150, 40), ("上海", 100, 40), ("成都", 48, 20)]
checks = [(city, points, totals.get(city) == total) for city, total, points in expected]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
