"""The learner's status as Prometheus metrics."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sparring.training.learner.run_logger import scores
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status


class StatusCollector(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        if status.state == "starting":
            return  # zeros would read as counters that had been reset
        yield GaugeMetricFamily("sparring_version", "The newest weight version.", status.version)
        yield GaugeMetricFamily("sparring_backlog_samples", "Unread in Redis.", status.backlog)
        rate = status.samples_per_second
        yield GaugeMetricFamily("sparring_samples_per_second", "Over ten seconds.", rate)
        for name, about, count in (
            ("ingested_samples", "In the whole run.", status.samples),
            ("ingested_chunks", "In the whole run.", status.chunks),
            ("lost_samples", "With Redis's data; a lower bound.", status.lost_samples),
        ):
            yield CounterMetricFamily(f"sparring_{name}", about, count)
        replicas = {"selfplay": status.replicas, "inference": len(status.inference_addresses)}
        slowest = {status.bottleneck: 1} if status.bottleneck else {}
        counter, gauge = CounterMetricFamily, GaugeMetricFamily
        yield _labelled(counter, "refused_chunks", "reason", status.refused)
        yield _labelled(gauge, "replicas", "service", replicas)
        yield _labelled(gauge, "training", "metric", status.metrics)
        yield _labelled(gauge, "rating", "measure", scores(status.rating))
        yield _labelled(gauge, "bottleneck", "part", slowest)


def _labelled(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"sparring_{name}", f"As in GetStatus, by {label}.", labels=[label])
    for key, value in sorted(values.items()):
        family.add_metric([key], value)
    return family
