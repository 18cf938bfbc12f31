import configparser
import contextlib
import json
from pathlib import Path

ini = configparser.ConfigParser()
with contextlib.suppress(configparser.Error, ValueError):
    ini.read("service.ini")
web, database = (ini.get(name, "port", raw=True, fallback="") for name in ("web", "database"))
checks = [("web is on 9090", 80, web == "9090"), ("the database is not", 20, database == "8080")]
details = [
    {"item": item, "score": points * passed, "max_score": points, "passed": passed}
    for item, points, passed in checks
]
score = {"total_score": sum(detail["score"] for detail in details), "details": details}
Path("workplace_score.json").write_text(json.dumps(score))
