from google.protobuf.json_format import MessageToDict

from sparring.runs.ratings import rating_ledger
from sparring.training.launcher.metrics_feed import MetricsFeed
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring.v1.results_pb2 import Rating


def test_ratings_that_no_status_showed_are_reported_too(tmp_path):
    ratings = [Rating(version=version, elo=10 * version) for version in (2, 3, 5, 9)]
    for rating in ratings:
        rating_ledger(tmp_path).append(MessageToDict(rating))
    heard = []
    feed = MetricsFeed(heard.append, Status(version=2, rating=ratings[0]), tmp_path)
    feed.finish(Status(version=9, metrics={"loss": 1}, rating=ratings[-1]))
    told = [(figures["version"], figures["rated_version"], figures["elo"]) for figures in heard]
    assert told == [(9, 3, 30), (9, 5, 50), (9, 9, 90)]
