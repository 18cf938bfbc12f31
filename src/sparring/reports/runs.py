"""A run's progress and its ratings."""

from sparring.reports.exploits import exploitation_lines, exploitation_summary
from sparring.reports.figures import aligned
from sparring.reports.matches import match_cells, match_summary
from sparring.v1.learner_pb2 import LearnerServiceGetStatusResponse as Status
from sparring.v1.results_pb2 import Rating

METRICS_SHOWN = {
    "iterations": ",.0f",
    "traversals": ",.0f",
    "spots": ",.0f",
    "value_error": ".2%",
    "preflop_rounds": ",.0f",
    "advantage_loss": ".3g",
    "imports_learned": ".0%",
    "held_out_accuracy": ".1%",
    "policy_loss": ".3f",
    "value_loss": ".3f",
    "entropy": ".3f",
    "explained_variance_before": ".3f",
    "effort": ".1f",
}


def curve_line(rating: Rating) -> str:
    low, high = rating.elo_interval
    return f"Elo {rating.elo:+.0f} [{low:+.0f}, {high:+.0f}] from the run's first version"


def rating_summary(rating: Rating) -> str:
    found = [exploitation_summary(rating.exploitation)] if rating.HasField("exploitation") else []
    found += [f"Elo {rating.elo:+.0f}"] if rating.HasField("elo") else []
    found += [f"value error {rating.value_error:.2%}"] if rating.HasField("value_error") else []
    return ", ".join([*found, *(f"{match.b} {match_summary(match)}" for match in rating.matches)])


def rating_lines(rating: Rating) -> list[str]:
    rows = [("against", *match_cells(rating.matches[0]))]
    rows += [(match.b, *match_cells(match).values()) for match in rating.matches]
    found = exploitation_lines(rating.exploitation) if rating.HasField("exploitation") else []
    found += [curve_line(rating)] if rating.HasField("elo") else []
    search = f" with {rating.simulations} simulations a move" if rating.simulations else ""
    if rating.HasField("value_error"):
        search = " without search"
        found += [f"its values are off by {rating.value_error:.2%} of the pot on held-out boards"]
    best = f"the best so far is version {rating.best_version}"
    heading = f"Version {rating.version}{search} ({best}):"
    return [heading, *aligned(rows), *(f"  {line}" for line in found)]


def progress_line(status: Status) -> str:
    if status.state == "starting":
        return "starting"
    line = f"{status.state}  version {status.version}  samples {status.samples:,}"
    if "final_fit" in status.metrics:
        return f"{line}  saved; final fit {status.metrics['final_fit']:.0%}"
    if status.state in ("stopped", "unreachable"):
        return line
    flow = f"({status.samples_per_second:,.0f}/s)"
    return f"{line} {flow}  replicas {status.replicas}  backlog {status.backlog:,}"


def metrics_line(status: Status) -> str:
    return "  ".join(
        f"{name.removesuffix('_before').replace('_', ' ')} {status.metrics[name]:{form}}"
        for name, form in METRICS_SHOWN.items()
        if name in status.metrics
    )


def surplus_line(status: Status) -> str:
    if not (effort := status.metrics.get("effort")):
        return ""
    if "simulations" not in status.metrics:
        return f"surplus self-play goes into {effort:.1f} times the traversals for each fit"
    return (
        f"surplus self-play goes into {status.metrics['simulations']:.0f} simulations a move, "
        f"and using each sample only {status.metrics['samples_per_insert']:.1f} times"
    )


def trouble_lines(status: Status) -> list[str]:
    lines = [f"chunks refused ({reason}): {n:,}" for reason, n in sorted(status.refused.items())]
    if status.lost_samples:
        lines.append(f"samples lost with Redis's data: at least {status.lost_samples:,}")
    if rollbacks := status.metrics.get("rollbacks"):
        lines.append(f"training steps rolled back: {rollbacks:,.0f}")
    return lines
