from sparring.runs.files import append_line
from sparring_cli.ui.history import MOST_POINTS, History


def test_a_long_history_is_thinned_evenly_keeps_its_newest_line_and_skips_idle_time(tmp_path):
    history = History(path := tmp_path / "metrics.jsonl")
    assert history.lines() == []
    for number in range(3001):
        append_line(path, {"time": 1 + 6 * number + 10**5 * (number > 1000), "version": number})
        if number % 701 == 0:
            assert history.lines()[-1]["version"] == number
    with path.open("a") as file:
        file.write('{"time": 9')
    lines = history.lines()
    assert [line["version"] for line in lines] == list(range(0, 3001, 8))
    assert len(lines) <= MOST_POINTS
    assert round(lines[-1]["minutes"]) == 300
    path.write_text('{"version": 7}\n')
    assert history.lines() == [{"version": 7}]
