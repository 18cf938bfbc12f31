"""A rating in a few words."""

from sparring.v1.results_pb2 import Exploitation, MatchResult, Rating


def match_summary(match: MatchResult) -> str:
    return f"{match.score:.0%}" if match.HasField("score") else f"{match.mbb_per_hand:+,.0f} mbb"


def exploitation_summary(found: Exploitation) -> str:
    if found.HasField("exploitability"):
        return f"exploitability {found.exploitability:.4f}"
    low, high = found.interval
    return f"local best response wins {found.lbr_mbb_per_hand:,.0f} [{low:,.0f}, {high:,.0f}] mbb"


def rating_summary(rating: Rating) -> str:
    found = [exploitation_summary(rating.exploitation)] if rating.HasField("exploitation") else []
    found += [f"Elo {rating.elo:+.0f}"] if rating.HasField("elo") else []
    return ", ".join([*found, *(f"{match.b} {match_summary(match)}" for match in rating.matches)])
