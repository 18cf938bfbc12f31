"""The one channel factory."""

import ipaddress
from pathlib import Path
from typing import Any, NamedTuple

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from sparring.errors import InputError, UnavailableError, quoted
from sparring.runtime.access import read_access
from sparring.runtime.rpc.statuses import error_of

ALIVE = "liveness"  # a name for the health service: SERVING even while there is nothing to serve
MAX_MESSAGE_BYTES = 64 * 2**20
MESSAGE_LIMITS = [
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]


class _Call(NamedTuple):
    method: str
    timeout: float | None
    metadata: list[tuple[str, str]]
    wait_for_ready: bool | None


class _Bearer(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
    """gRPC's own call credentials work only over TLS."""

    def __init__(self, token: str) -> None:
        self._header = ("authorization", f"Bearer {token}")

    def intercept_unary_unary(
        self, continuation: Any, client_call_details: Any, request: Any
    ) -> Any:
        call = client_call_details
        metadata = [*(call.metadata or ()), self._header]
        return continuation(
            _Call(call.method, call.timeout, metadata, call.wait_for_ready), request
        )

    intercept_unary_stream = intercept_unary_unary


def target_of(addresses: str) -> str:
    """gRPC's name for one HOST:PORT, or for several with commas between them."""
    if "," not in addresses:
        return addresses
    listed = [address.strip() for address in addresses.removeprefix("ipv4:").split(",")]
    for address in listed:
        host, _, port = address.rpartition(":")
        try:
            ipaddress.IPv4Address(host)
            fits = port.isascii() and port.isdecimal() and 0 < int(port) < 2**16
        except ValueError:
            fits = False
        if not fits:
            raise InputError(
                f"{quoted(address)} is not IPV4:PORT, as each address of a list must be; "
                "or give one host name that resolves to every replica"
            )
    return "ipv4:" + ",".join(listed)


def open_channel(address: str) -> grpc.Channel:
    """It spreads calls over every address that the name has, and is quick to reconnect."""
    access = read_access()
    options: list[tuple[str, int | str]] = [
        *MESSAGE_LIMITS,
        ("grpc.lb_policy_name", "round_robin"),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),
        ("grpc.initial_reconnect_backoff_ms", 200),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.min_reconnect_backoff_ms", 5000),  # which is how long a connection may take
        # A machine that vanishes sends no reset, and a call to it would wait out its deadline.
        ("grpc.keepalive_time_ms", 10_000),
        ("grpc.keepalive_timeout_ms", 10_000),
        ("grpc.http2.ping_timeout_ms", 10_000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.use_local_subchannel_pool", 1),  # another channel's failure must not fail this one
        ("grpc.enable_http_proxy", 0),  # http_proxy is for the internet, not for these services
    ]
    if access.authority:
        options += [("grpc.ssl_target_name_override", access.name)] if access.name else []
        trusted = grpc.ssl_channel_credentials(Path(access.authority).read_bytes())
        channel = grpc.secure_channel(address, trusted, options)
    else:
        channel = grpc.insecure_channel(address, options)
    return grpc.intercept_channel(channel, _Bearer(access.token)) if access.token else channel


def check_health(address: str, name: str = "") -> None:
    with open_channel(address) as channel:
        try:
            reply = health_pb2_grpc.HealthStub(channel).Check(
                health_pb2.HealthCheckRequest(service=name), timeout=5
            )
        except grpc.RpcError as failure:
            cause = error_of(failure, "it")
            raise UnavailableError(f"{address} is not serving: {cause}") from None
    if reply.status != health_pb2.HealthCheckResponse.SERVING:
        raise UnavailableError(f"{address} is not serving")
