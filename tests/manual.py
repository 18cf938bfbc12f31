"""The commands that the manual shows."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from tests.processes import eventually, is_healthy, program

DOCS = Path(__file__).parents[1] / "docs"


def shown_commands(page):
    """The arguments of each `sparring` line in a page's blocks of code."""
    text = page.read_text().replace("\\\n", "")
    lines = re.findall(r"^(?:\$ )?sparring (.*)$", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def grpcurl_examples(page):
    """Each one's arguments, as typed."""
    text = (DOCS / f"{page}.md").read_text().replace("\\\n", "")
    return re.findall(r"^grpcurl (-.*)$", text, re.MULTILINE)


def grpcurl(line):
    words = [program("grpcurl"), *shlex.split(line)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=600)
    assert not done.returncode, line + done.stderr
    return done.stdout


def check_grpcurl(launcher, page):
    """It lists and describes every service, and runs each of the page's examples."""
    examples = [line for line in grpcurl_examples(page) if "StartSweep" not in line]
    ports = launcher.ports | {"selfplay": launcher.status().replica_addresses[0].split(":")[1]}
    for number, name in enumerate(["inference", "learner", "evaluator", "selfplay"], 50051):
        eventually(lambda name=name: is_healthy(f"127.0.0.1:{ports[name]}"))
        target, service = (
            f"-plaintext 127.0.0.1:{ports[name]}",
            f"sparring.v1.{name.title()}Service",
        )
        assert service in grpcurl(f"{target} list")
        assert "rpc Get" in grpcurl(f"{target} describe {service}")
        assert json.loads(grpcurl(f"{target} grpc.health.v1.Health/Check"))["status"] == "SERVING"
        examples = [line.replace(f":{number} ", f":{ports[name]} ") for line in examples]
    assert len(examples) >= 3
    assert all(map(grpcurl, examples))
