"""A service's log: lines for people, or a JSON object a line."""

import json
import logging
from datetime import UTC, datetime

ORDINARY = {*vars(logging.makeLogRecord({})), "message", "asctime"}

_context: dict[str, str] = {}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": when, "level": record.levelname.lower(), **_context}
        line["message"] = record.getMessage()
        line |= {key: value for key, value in vars(record).items() if key not in ORDINARY}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def start_logging(service: str, *, as_json: bool) -> None:
    handler = logging.StreamHandler()
    text = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonLines() if as_json else text)
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(as_json)
    label_logs(service=service)


def label_logs(**fields: str) -> None:
    """Every later JSON line of this process has these."""
    _context.update(fields)
