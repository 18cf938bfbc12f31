"""The run's models, as its learner publishes them."""

from sparring.errors import UnavailableError
from sparring.runs.model_file import StoredModel, decode_model
from sparring.runtime.bus.weights import WeightStream
from sparring.training.evaluator.archive import NO_WEIGHTS


def published_model(weights: WeightStream, version: int) -> StoredModel:
    return decode_model(weights.fetch(version), f"weight version {version}")


def latest_model(weights: WeightStream) -> StoredModel:
    versions = weights.versions()
    if not versions:
        raise UnavailableError(NO_WEIGHTS)
    return published_model(weights, versions[-1])
