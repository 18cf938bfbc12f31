"""`docker compose` as a user runs it, under a project name that leaves the user's own alone."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import grpc

from sparring.runtime.rpc.channel import open_channel
from sparring.v1.learner_pb2 import LearnerServiceGetStatusRequest
from sparring.v1.learner_pb2_grpc import LearnerServiceStub
from tests.processes import eventually, program

ROOT, PROJECT = Path(__file__).parents[2], "sparring-test"


class Compose:
    def __init__(self, *flags, **variables):
        self._words = [program("docker"), "compose", "--project-name", PROJECT, *flags]
        self._variables = variables

    def __call__(self, line, check=True):
        words, variables = [*self._words, *shlex.split(line)], os.environ | self._variables
        done = subprocess.run(words, cwd=ROOT, env=variables, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def __enter__(self):
        self("down --volumes --remove-orphans")
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(self("logs --tail 30", check=False))
        self("down --volumes --timeout 3")

    def containers(self):
        return [json.loads(line) for line in self("ps --all --format json").splitlines()]

    def metric(self, service, name, index=1):
        script = "import urllib.request as r; print(r.urlopen('http://localhost:9464/metrics').read().decode())"
        text = self(f'exec -T --index {index} {service} python -Sc "{script}"', check=False)
        lines = (line.split() for line in text.splitlines())
        return next((float(words[1]) for words in lines if words[:1] == [name]), 0)


def status():
    with open_channel("127.0.0.1:50052") as channel:
        return LearnerServiceStub(channel).GetStatus(LearnerServiceGetStatusRequest(), timeout=5)


def advances():
    """Until the learner has new samples and weights, made with every service's help."""

    def joined():
        try:
            return (now := status()).replicas and now.inference_addresses and now
        except grpc.RpcError:
            return None

    def beyond(before):
        written = before.samples + before.backlog
        return (now := joined()) and now.samples > written and now.version > before.version and now

    before = eventually(joined, 600)
    before = eventually(lambda: beyond(before), 600)
    return eventually(lambda: beyond(before), 600)
