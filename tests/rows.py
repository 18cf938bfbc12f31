"""Rows, rewards and jobs in verl's form, for the tests of sweeps."""

import contextlib
import http.server
import json
import os
import threading
import time
from pathlib import Path

from sparring.sweep.callbacks import Callbacks
from sparring.sweep.plan import plan_sweep
from sparring.sweep.run import run_sweep
from sparring.sweep.sources import read_settings
from tests.sweeps import LAUNCH

JOB = Path(__file__).parent / "data/verl_job"
EXACT = """
def compute_score(data_source, solution_str, ground_truth, extra_info):
    return solution_str == ground_truth
"""


def row(question, truth="yes", source="quiz", **columns):
    prompt = [{"role": "user", "content": question}]
    given = {"prompt": prompt, "data_source": source, "reward_model": {"ground_truth": truth}}
    return given | columns


def shop_row(question, price=7):
    extra_info = {"tools_kwargs": {"price": {"create_kwargs": {"price": price}}}}
    return row(question, str(price), "shop", agent_name="tool_agent", extra_info=extra_info)


def hermes(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def write_rows(path, rows):
    path.write_text("".join(json.dumps(item) + "\n" for item in rows))
    return path


def write_job(folder, rows, reward=EXACT):
    """The settings of a sweep of them."""
    (folder / "reward.py").write_text(reward)
    data = write_rows(folder / "rows.jsonl", rows)
    return {"data": [str(data)], "reward": str(folder / "reward.py"), "output": str(folder / "out")}


def planned(*layers):
    return plan_sweep(read_settings(os.environ, None, [{"vllm": {"command": LAUNCH}}, *layers]))


def sweep_rows(job, *models, messages=None, **changes):
    plan = planned(job, {"models": [*map(str, models)]}, changes)
    return run_sweep(plan, Callbacks(([] if messages is None else messages).append, lambda _: None))


@contextlib.contextmanager
def web_server(statuses):
    """On loopback. It answers each path with its own name, and with 200 unless `statuses` says."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_response(statuses.get(self.path[1:], 200))
            self.end_headers()
            time.sleep(0.05)  # so that the body comes apart from the head
            self.wfile.write(self.path[1:].encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.address = [], f"localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
