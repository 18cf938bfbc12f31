"""One run with a token, TLS, a password, metrics and JSON logs, seen from outside."""

import json
import re
import socket
import ssl
import subprocess
import urllib.error
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sparring.errors import AccessError
from sparring.runtime.bus.client import Client
from sparring.runtime.rpc.channel import open_channel
from sparring.storage.files import read_lines
from sparring.v1 import evaluator_pb2, inference_pb2, learner_pb2, selfplay_pb2
from tests.browser import browsing
from tests.certificates import self_signed
from tests.commands import command, command_json
from tests.launcher import Launcher
from tests.processes import eventually, is_healthy, program, refusal

TOKEN = "a-token-7f3a9c"
SERVICES = ("inference", "learner", "evaluator", "selfplay")


def four_free_ports():
    for first in range(19_400, 20_400, 4):  # below the ports that the kernel hands out
        try:
            for port in range(first, first + 4):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return first
    raise AssertionError("no ports are free")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    home = tmp_path_factory.mktemp("guarded")
    certificate, key = self_signed(home)
    (home / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARRING_TOKEN_FILE", str(home / "token"))
        patch.setenv("SPARRING_TLS_CERT", certificate)
        patch.setenv("SPARRING_TLS_KEY", key)
        flags = ["--metrics-port", first := four_free_ports(), "--log-format", "json"]
        with Launcher(home / "run", "evaluation.share=0.5", flags=flags) as launcher:
            launcher.certificate, launcher.metrics = certificate, first
            launcher.pause()
            eventually(lambda: launcher.status().HasField("rating"))
            yield launcher


@pytest.fixture
def training(guarded):
    with guarded.resumed():
        yield


def address(launcher, name):
    if name == "selfplay":
        return launcher.status().replica_addresses[0]
    return f"127.0.0.1:{launcher.ports[name]}"


def scrape(launcher, name, token=TOKEN):
    url = f"https://127.0.0.1:{launcher.metrics + SERVICES.index(name)}/metrics"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    context = ssl.create_default_context(cafile=launcher.certificate)
    with urllib.request.urlopen(request, context=context) as reply:
        families = text_string_to_metric_families(reply.read().decode())
    samples = (sample for family in families for sample in family.samples)
    return {":".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}


@pytest.mark.parametrize("token", ["", TOKEN + "x"])
def test_every_rpc_but_health_needs_the_token(guarded, monkeypatch, token):
    addresses = [address(guarded, name) for name in SERVICES]
    monkeypatch.delenv("SPARRING_TOKEN_FILE")
    monkeypatch.setenv("SPARRING_TOKEN", token)
    contracts = (inference_pb2, learner_pb2, evaluator_pb2, selfplay_pb2)
    for target, contract in zip(addresses, contracts, strict=True):
        (service,) = contract.DESCRIPTOR.services_by_name.values()
        for method in service.methods:
            call = open_channel(target).unary_unary(f"/{service.full_name}/{method.name}")
            assert refusal(call, b"")[0] == "UNAUTHENTICATED"
        assert is_healthy(target)
    assert "set SPARRING_TOKEN" in command("status", guarded.run, status=2).stderr
    with pytest.raises(urllib.error.HTTPError, match="401"):
        scrape(guarded, "learner", token)


@pytest.mark.parametrize(
    ("name", "value", "hint"), [("CERT", "", "SPARRING_TLS_CA"), ("NAME", "x", "SPARRING_TLS_NAME")]
)
def test_a_client_with_other_tls_settings_is_told_which(guarded, monkeypatch, name, value, hint):
    monkeypatch.setenv(f"SPARRING_TLS_{name}", value)
    assert guarded.status().state == "unreachable"
    assert hint in guarded.status().advice


def test_grpcurl_needs_tls_and_the_token_even_to_list(guarded):
    def listing(*flags):
        words = [program("grpcurl"), "-connect-timeout", "1", *flags]
        done = subprocess.run([*words, address(guarded, "learner"), "list"], capture_output=True)
        return (done.stdout + done.stderr).decode()

    tls, header = ["-cacert", guarded.certificate], ["-H", f"authorization: Bearer {TOKEN}"]
    assert "sparring.v1.LearnerService" in listing(*tls, *header, "-connect-timeout", "30")
    assert "token is missing" in listing(*tls, "-connect-timeout", "30")
    assert "Failed to dial" in listing("-plaintext", *header)


def test_the_page_asks_for_the_token(guarded):
    with browsing(ignore_https_errors=True) as page:
        page.goto(guarded.page)
        for token in ("wrong", TOKEN):
            page.get_by_label("Token").fill(token)
            with page.expect_response("**/api/run/index") as reply:
                page.get_by_label("Token").press("Enter")
            assert reply.value.status == (200 if token == TOKEN else 401)
            page.reload()
        page.wait_for_selector("[data-tile=Samples]")


@pytest.mark.usefixtures("training")
def test_each_service_has_metrics_that_agree_with_its_status(guarded):
    # A replica works out its shares once in a while, and the last time may have been in the pause.
    eventually(lambda: scrape(guarded, "selfplay").get("sparring_time_share:predicting"))
    before = guarded.status().samples
    inference, learner, evaluator, selfplay = (scrape(guarded, name) for name in SERVICES)
    assert before <= learner["sparring_ingested_samples_total"] <= guarded.status().samples
    assert learner["sparring_staleness_versions_count"] > 0
    assert learner["sparring_replicas:selfplay"] == learner["sparring_replicas:inference"] == 1
    assert "sparring_backlog_samples" in learner
    rows = inference["sparring_batch_rows_sum"] / inference["sparring_batch_rows_count"]
    assert 1 <= rows <= 2 * 32 * 4  # lanes, games and simulations
    assert inference["sparring_queue_seconds_count"] >= inference["sparring_batch_rows_count"]
    assert inference["sparring_rpcs_total:OK:Predict"] > 0
    assert selfplay["sparring_sent_samples_total"] >= before - 1000
    assert 0 < selfplay["sparring_time_share:predicting"] <= 1
    assert evaluator["sparring_rated_version"] > 1


def test_tensorboard_reads_the_metrics_and_the_ratings(guarded):
    def scalars(tag):
        events = EventAccumulator(str(guarded.run / "tensorboard")).Reload()
        return tag in events.Tags()["scalars"] and events.Scalars(tag)

    assert 0 <= eventually(lambda: scalars("rating/random"))[0].value <= 1
    event, line = (
        scalars("training/policy_loss")[0],
        next(read_lines(guarded.run / "metrics.jsonl")),
    )
    assert (event.step, event.value) == (line["version"], pytest.approx(line["policy_loss"]))


@pytest.mark.usefixtures("training")
def test_status_names_the_bottleneck(guarded):
    # While the pause is much of the recent past, self-play seems to have been waiting for Redis.
    likely = ("selfplay", "inference", "learner", "cores")
    eventually(lambda: command_json("status", guarded.run)["bottleneck"] in likely)
    assert re.search(r"^bottleneck: \w+: .*%", command("status", guarded.run).stdout, re.M)


def test_logs_are_json_and_no_secret_is_in_a_file_or_a_command_line(guarded):
    password = guarded.child("serve learner").environ()["SPARRING_REDIS_PASSWORD"]
    with pytest.raises(AccessError, match="SPARRING_REDIS_PASSWORD"):
        Client(f"redis://127.0.0.1:{guarded.ports['redis']}").call("PING")
    for process in (guarded.process, *guarded.process.children()):
        assert not {TOKEN, password} & set(re.split(r"[^\w-]", " ".join(process.cmdline())))
    found = ["grep", "-rlF", "-e", TOKEN, "-e", password, guarded.run, guarded.log]
    holders = subprocess.run(found, capture_output=True, text=True).stdout
    assert holders == f"{guarded.run}/redis/password\n"
    for name in ("inference", "learner", "evaluator", "selfplay-1"):
        lines = [*map(json.loads, (guarded.run / f"logs/{name}.log").read_text().splitlines())]
        assert {line["service"] for line in lines} == {name.removesuffix("-1")}
        assert lines[-1]["run_id"] == guarded.status().run_id


@pytest.mark.usefixtures("training")
def test_the_launcher_restarts_every_process_that_is_killed(guarded):
    names = [*(f"serve {name}" for name in SERVICES), "(redis|valkey)-server"]
    seen = guarded.status().samples
    for victim in [guarded.child(name) for name in names]:
        victim.kill()
    eventually(lambda: guarded.log.read_text().count("restarting it") == 5)
    eventually(lambda: guarded.status().samples > seen + 1000)
    guarded.pause()
    eventually(lambda: guarded.status().HasField("rating"))
    assert guarded.status().lost_samples == 0
