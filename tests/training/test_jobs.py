import threading

from sparring.training.evaluator.jobs import JobBook
from sparring.v1 import evaluator_pb2 as pb
from sparring.v1.results_pb2 import MatchResult
from tests.known import STORED_LATER, unpacked

QUEUED, DONE, CANCELLED = pb.JOB_STATE_QUEUED, pb.JOB_STATE_DONE, pb.JOB_STATE_CANCELLED


def test_stored_jobs_go_on_in_their_order_and_a_torn_line_loses_none(tmp_path):
    folder, stop, done = unpacked("evaluator", tmp_path, STORED_LATER), threading.Event(), []
    book = JobBook(folder, stop)
    assert [job.state for job in book.all()] == [DONE, *[CANCELLED] * 7, QUEUED, QUEUED]
    assert book.get("1").match_result.wins == 2
    assert book.add(pb.Job(match=pb.StartMatchRequest(a="v1", b="random"))).id == "11"
    with (folder / "jobs/jobs.jsonl").open("a") as file:
        file.write('{"format": 2, "id": "11", "sta')

    def work(job, on_progress):
        done.append(job.id)
        if job.id == "11":
            stop.set()
        return pb.Job(match_result=MatchResult(games=job.match.games))

    book = JobBook(folder, stop)
    book.work_through(work, "match")
    assert done == ["9", "10", "11"]
    assert [job.state for job in book.all()[-3:]] == [DONE] * 3
    assert JobBook(folder, stop).all() == book.all()
