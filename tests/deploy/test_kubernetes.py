"""`make test-kubernetes`: the manifests against a real API server and its controllers.

There is no kubelet, so pods are admitted and never run.
"""

import contextlib
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from sparring.runtime.processes.die_with_parent import dying_with_parent
from tests.certificates import self_signed
from tests.processes import any_port, eventually, program, sparring

pytestmark = pytest.mark.kubernetes

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def kubectl(tmp_path):
    (certificate, key), config = self_signed(tmp_path), tmp_path / "kubeconfig"
    etcd, peer, api = (f"127.0.0.1:{any_port()}" for _ in range(3))
    (tmp_path / "tokens.csv").write_text("test,admin,1,system:masters\n")
    cluster = {"server": f"https://{api}", "certificate-authority": certificate}
    parts = {
        "cluster": cluster,
        "user": {"token": "test"},
        "context": {"cluster": "a", "user": "a"},
    }
    named = {f"{kind}s": [{"name": "a", kind: part}] for kind, part in parts.items()}
    config.write_text(json.dumps(named | {"current-context": "a"}))
    servers = [
        f"etcd --listen-client-urls http://{etcd} --advertise-client-urls http://{etcd} "
        f"--listen-peer-urls http://{peer} --unsafe-no-fsync",
        f"kube-apiserver --etcd-servers http://{etcd} --bind-address 127.0.0.1 "
        f"--advertise-address 127.0.0.1 --endpoint-reconciler-type none "
        f"--secure-port {api.split(':')[1]} --tls-cert-file {certificate} "
        f"--tls-private-key-file {key} --token-auth-file tokens.csv "
        f"--service-account-key-file {certificate} --service-account-signing-key-file {key} "
        "--service-account-issuer test --service-cluster-ip-range 10.96.0.0/16",
        f"kube-controller-manager --kubeconfig {config} --secure-port 0 --leader-elect=false "
        "--controllers deployment,replicaset,statefulset,job,serviceaccount",
    ]

    def run(line, check=True):
        words = [program("kubectl"), "--kubeconfig", config, "--cache-dir", tmp_path / "cache"]
        done = subprocess.run([*words, *shlex.split(line)], capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    with contextlib.ExitStack() as stack:
        for name, *flags in map(str.split, servers):
            if name == "kube-controller-manager":
                eventually(lambda: run("get --raw /readyz", check=False) == "ok")
            log = stack.enter_context((tmp_path / f"{name}.log").open("w"))
            server = subprocess.Popen(
                dying_with_parent([program(name), *flags]), cwd=tmp_path, stderr=log
            )
            stack.callback(server.wait)
            stack.callback(server.kill)
        yield run


@pytest.mark.parametrize(("overlay", "replicas"), [("base", 2), ("gpu", 4), ("tls", 2)])
def test_the_manifests_are_accepted_and_their_pods_admitted(kubectl, overlay, replicas):
    def listed(kind):
        return json.loads(kubectl(f"-n sparring get {kind} -o json"))["items"]

    kubectl(f"apply --validate=strict --warnings-as-errors -k {DEPLOY / overlay}")
    eventually(lambda: len(listed("pods")) == replicas + 4)
    kubectl("-n sparring scale deployment inference --replicas 2")
    eventually(lambda: len(listed("pods")) == replicas + 5)
    assert len(listed("persistentvolumeclaims")) == 3

    pods = {pod["metadata"]["labels"]["app"]: pod["spec"] for pod in listed("pods")}
    maps = {found["metadata"]["name"] for found in listed("configmaps")}
    for service in listed("services"):
        (container,) = pods[service["spec"]["selector"]["app"]]["containers"]
        assert service["spec"]["ports"][0]["port"] in [
            p["containerPort"] for p in container["ports"]
        ]
        headless = service["spec"]["clusterIP"] == "None"
        assert headless == (service["metadata"]["name"] == "inference")
    for name in pods.keys() - {"redis"}:
        (container,) = pods[name]["containers"]
        assert set(re.findall(r"(?:services|job)-\w{10}", str(container))) <= maps
        assert ("exec" if overlay == "tls" else "grpc") in container["readinessProbe"]
        on_gpu = "nvidia.com/gpu" in container["resources"]["limits"]
        assert on_gpu == (overlay == "gpu" and name != "selfplay")
        assert "Usage" in sparring(*container["args"], "--help").stdout


def test_a_rolling_update_needs_no_spare_gpu(kubectl):
    def images():
        pods = json.loads(kubectl("-n sparring get pods -l app=inference -o json"))["items"]
        return [pod["spec"]["containers"][0]["image"] for pod in pods]

    kubectl(f"apply -k {DEPLOY / 'gpu'}")
    eventually(images)
    kubectl("-n sparring set image deployment/inference sparring=sparring:new")
    # No pod here becomes ready, just as one that waits for a GPU does not.
    eventually(lambda: images() == ["sparring:new"], 30)


def test_the_ranks_overlay_has_a_torchrun_node_in_each_pod_and_serves_from_the_first(kubectl):
    def pods(selector):
        return json.loads(kubectl(f"-n sparring get pods -l {selector} -o json"))["items"]

    kubectl(f"apply --validate=strict --warnings-as-errors -k {DEPLOY / 'ranks'}")
    eventually(lambda: len(pods("app=learner")) == 2)
    labels = json.loads(kubectl("-n sparring get service learner -o json"))["spec"]["selector"]
    (first,) = pods(",".join(map("=".join, labels.items())))
    (container,) = first["spec"]["containers"]
    name = "{hostname}.{subdomain}".format(**first["spec"])
    assert f"--master-addr={name}" in container["command"]
    assert [container["command"][-1], *container["args"][:2]] == ["sparring", "serve", "learner"]
    assert "livenessProbe" not in container


def test_the_sweeps_job_gives_each_pod_a_rank_and_a_server_of_its_own(kubectl):
    def pods():
        return json.loads(kubectl("-n sparring get pods -o json"))["items"]

    kubectl(f"apply -f {DEPLOY / 'base/namespace.yaml'}")
    kubectl(f"-n sparring apply --validate=strict --warnings-as-errors -k {DEPLOY / 'sweep'}")
    eventually(lambda: len(pods()) == 2)
    ranks = [
        pod["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"] for pod in pods()
    ]
    assert sorted(ranks) == ["0", "1"]
    (container,), (sidecar,) = map(pods()[0]["spec"].get, ("containers", "initContainers"))
    variables = {entry["name"]: entry.get("value") for entry in container["env"]}
    assert (variables["INFER_NNODES"], "JOB_COMPLETION_INDEX" in variables) == ("2", True)
    assert sidecar["restartPolicy"] == "Always"
    assert "Usage" in sparring(*container["args"], "--help").stdout
