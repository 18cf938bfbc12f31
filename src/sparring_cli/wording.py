"""Results and progress as lines of text."""

from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring.v1.results_pb2 import MatchResult, Rating
from sparring_evaluator.arena.elo import NO_BOUND

METRICS_SHOWN = ("policy_loss", "value_loss", "entropy", "explained_variance_before")


def score_text(match: MatchResult) -> str:
    low, high = match.score_interval
    return f"{match.score:.1%} [{low:.0%}, {high:.0%}]"


def elo_text(match: MatchResult) -> str:
    low, high = match.interval
    if high >= NO_BOUND:
        return f"over {low:+.0f}"
    if low <= -NO_BOUND:
        return f"under {high:+.0f}"
    return f"{match.elo:+.0f} [{low:+.0f}, {high:+.0f}]"


def rating_lines(rating: Rating) -> list[str]:
    rows = [("against", "W-D-L", "score [95%]", "Elo [95%]")]
    for match in rating.matches:
        tally = f"{match.wins}-{match.draws}-{match.losses}"
        rows.append((match.b, tally, score_text(match), elo_text(match)))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    table = ("  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in rows)
    heading = f"Version {rating.version} with {rating.simulations} simulations a move"
    return [f"{heading} (the best so far is version {rating.best_version}):", *table]


def progress_line(status: Status) -> str:
    if status.state == "starting":
        return "starting"
    line = f"{status.state}  version {status.version}  samples {status.samples:,}"
    if status.state == "stopped":
        return line
    flow = f"({status.samples_per_second:,.0f}/s)"
    return f"{line} {flow}  replicas {status.replicas}  backlog {status.backlog:,}"


def metrics_line(status: Status) -> str:
    shown = (name for name in METRICS_SHOWN if name in status.metrics)
    return "  ".join(
        f"{name.removesuffix('_before').replace('_', ' ')} {status.metrics[name]:.3f}"
        for name in shown
    )


def trouble_lines(status: Status) -> list[str]:
    lines = [f"chunks refused ({reason}): {n:,}" for reason, n in sorted(status.refused.items())]
    if status.lost_samples:
        lines.append(f"samples lost with Redis's data: at least {status.lost_samples:,}")
    if rollbacks := status.metrics.get("rollbacks"):
        lines.append(f"training steps rolled back: {rollbacks:,.0f}")
    return lines
