"""A match's result."""

from collections.abc import Sequence

from sparring.errors import counted
from sparring.ratings.elo import NO_BOUND
from sparring.ratings.intervals import FEWEST_VALUES
from sparring.reports.figures import illegal_text, mbb_text
from sparring.v1.results_pb2 import MatchResult, ValueLoss

WORST_SHOWN = 3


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


def match_lines(match: MatchResult) -> list[str]:
    meeting = f"{match.a} against {match.b}: {match.games:,}"
    if not match.HasField("score"):
        scoring = ", scored by AIVAT" if match.aivat else ""
        return [
            f"{meeting} hands, each deal from both seats{scoring}",
            *_forfeit_lines(match),
            f"{mbb_text(match.mbb_per_hand, match.interval)} mbb/hand (95% interval)",
            *_reply_lines(match),
        ]
    endings = sorted(match.endings.items(), key=lambda item: (-item[1], item[0]))
    return [
        f"{meeting} games, {match.distinct_games} distinct",
        *_forfeit_lines(match),
        f"wins {match.wins}  draws {match.draws}  losses {match.losses}",
        f"score {score_text(match)}  Elo {elo_text(match)}  (95% intervals)",
        ", ".join(f"{ending.replace('_', ' ')} {count}" for ending, count in endings),
        *_time_lines(match),
        *sprt_lines(match),
        *_reply_lines(match),
        *(loss_lines(match.judge, match.value_loss) if match.judge else []),
        *unjudged_lines(match.value_loss),
    ]


def forfeit_line(player: str, forfeits: int, games: int, first: str) -> str:
    return f"{player} forfeited {forfeits:,} of {counted(games, 'game')}, the first by {first}"


def _forfeit_lines(match: MatchResult) -> list[str]:
    sides = zip((match.a, match.b), match.forfeits, match.first_forfeits, strict=False)
    return [forfeit_line(name, count, match.games, first) for name, count, first in sides if count]


def _reply_lines(match: MatchResult) -> list[str]:
    sides = zip(
        (match.a, match.b), match.illegal_replies, match.replies, match.forfeits, strict=False
    )
    return [
        f"{name}: {illegal_text(illegal, replies)}; {counted(forfeits, 'forfeit')}"
        for name, illegal, replies, forfeits in sides
        if replies
    ]


def loss_lines(judge: str, losses: Sequence[ValueLoss]) -> list[str]:
    lines = [f"value lost a move, by {judge} (a won game thrown away is 2):"]
    for loss in losses:
        if not loss.moves_judged:
            lines.append(f"  {loss.player}: it made no move that was judged")
            continue
        figure = "{:.3f} [{:.3f}, {:.3f}]".format(loss.mean, *loss.interval)
        line = f"  {loss.player}: {figure} over {counted(loss.moves_judged, 'move')}"
        if list(loss.interval) == [0, 2]:
            line += f"; a narrower interval takes {FEWEST_VALUES} openings or more"
        lines.append(line)
        for move in loss.worst[:WORST_SHOWN]:
            game = f"game {move.game}"
            if len(losses) > 2:
                game += f" against {move.opponent}"
            verdict = f"{move.move} lost {move.loss:.3f}; better was {move.better}"
            lines.append(f"    {game}, ply {move.ply + 1}: {verdict}")
    return lines


def unjudged_lines(losses: Sequence[ValueLoss]) -> list[str]:
    left_out = sum(loss.unjudged_games for loss in losses) // 2  # each game has two players
    if not left_out:
        return []
    return [
        f"The value lost leaves out {counted(left_out, 'game')} played since the judge looked; "
        "give --judge again to value them all."
    ]


def _time_lines(match: MatchResult) -> list[str]:
    used = zip((match.a, match.b), match.seconds_a_move, strict=False)
    times = ", ".join(f"{name} {1000 * seconds:,.1f} ms" for name, seconds in used)
    return [f"time used a move: {times}"] if times else []


def sprt_lines(match: MatchResult) -> list[str]:
    if not match.HasField("sprt"):
        return []
    test, (low, high) = match.sprt, match.sprt.bounds
    verdicts = {
        "H1": f"H1 accepted: {match.a} is stronger than {match.b}{_plus(test.elo0)}",
        "H0": f"H0 accepted: {match.a} is weaker than {match.b}{_plus(test.elo1)}",
    }
    no_verdict = "undecided: the games ran out; raise --games"
    if 2 * match.distinct_games < match.games:
        no_verdict = "undecided: most games repeated another; give a book with more openings"
    if test.decided_by_forfeits:
        no_verdict = "no verdict: forfeits decided the test, and say nothing of strength"
    return [
        f"sequential test of {test.elo0:+g} against {test.elo1:+g} Elo (alpha {test.alpha:g}, "
        f"beta {test.beta:g}): log likelihood ratio {test.llr:.2f} in [{low:.2f}, {high:.2f}]",
        verdicts.get(test.result, no_verdict),
    ]


def _plus(elo: float) -> str:
    return f" {'plus' if elo > 0 else 'minus'} {abs(elo):g} Elo" if elo else ""


def match_cells(match: MatchResult) -> dict[str, str]:
    """By column heading."""
    if not match.HasField("score"):
        winnings = mbb_text(match.mbb_per_hand, match.interval)
        return {"hands": f"{match.games:,}", "mbb/hand [95%]": winnings}
    tally = f"{match.wins}-{match.draws}-{match.losses}"
    return {"W-D-L": tally, "score [95%]": score_text(match), "Elo [95%]": elo_text(match)}


def match_summary(match: MatchResult) -> str:
    return f"{match.score:.0%}" if match.HasField("score") else f"{match.mbb_per_hand:+,.0f} mbb"
