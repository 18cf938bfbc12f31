"""A tournament's result."""

from sparring.errors import counted
from sparring.reports.figures import aligned, illegal_text, mbb_text
from sparring.reports.matches import forfeit_line, loss_lines, sprt_lines
from sparring.v1.results_pb2 import MatchResult, PlayerRating, TournamentResult

MOST_COLUMNS = 12  # of a cross table in a terminal
BOUNDS = {"lower": "may be higher", "upper": "may be lower", "either": "may be higher or lower"}


def tournament_lines(result: TournamentResult) -> list[str]:
    is_board, cells = bool(result.anchor), cross_table(result)
    played = counted(result.games, "game" if is_board else "hand")
    zero = f"; {result.anchor} is at 0" if is_board else ""
    rows = [["", "player", *(["Elo [95%]", "score"] if is_board else ["mbb/hand [95%]"])]]
    rows[0] += ["games" if is_board else "hands", "forfeits"]
    for rank, rating in enumerate(result.ratings, start=1):
        figures = [_elo(rating, result.anchor), f"{rating.score:.1%}"]
        figures = figures if is_board else [mbb_text(rating.mbb_per_hand, rating.interval)]
        rows.append(
            [str(rank), rating.player, *figures, f"{rating.games:,}", f"{rating.forfeits:,}"]
        )
    lines = [f"{result.game}: {played}{zero}", *forfeit_lines(result), *aligned(rows)]
    names = [rating.player for rating in result.ratings]
    if len(names) <= MOST_COLUMNS:
        form = ".1%" if is_board else "+,.0f"
        table = [["", "against", *map(str, range(1, len(names) + 1))]]
        for rank, name in enumerate(names, start=1):
            scores = (cells.get((name, other)) for other in names)
            table.append([str(rank), name, *("-" if s is None else f"{s:{form}}" for s in scores)])
        lines += ["", *aligned(table)]
    if result.judge:
        lines += ["", *loss_lines(result.judge, [rating.value_loss for rating in result.ratings])]
    return [*lines, *([""] if remarks(result) else []), *remarks(result)]


def forfeit_lines(result: TournamentResult) -> list[str]:
    forfeited = (rating for rating in result.ratings if rating.forfeits)
    return [forfeit_line(r.player, r.forfeits, r.games, r.first_forfeit) for r in forfeited]


def remarks(result: TournamentResult) -> list[str]:
    """What a reader must know before trusting the table."""
    lines = []
    if any(rating.bound for rating in result.ratings):
        lines.append(
            "A rating that 'may be higher' or 'lower' rests on matches that one side won outright, "
            "so it is only a bound. A player of a strength between would measure it."
        )
    for match in result.matches:
        if match.HasField("score") and 2 * match.distinct_games < match.games:
            lines.append(
                f"{match.a} and {match.b} played only {match.distinct_games:,} distinct games in "
                f"{match.games:,}; a repeated pair of games counts once in the intervals."
            )
        lines += sprt_lines(match)
        if match.declined:
            lines.append(
                f"{match.a} and {match.b} drew {counted(match.declined, 'game')} in which an "
                "engine declined to move, as its own rules had ended them."
            )
        if match.seconds_a_move:
            a, b = (f"{1000 * seconds:,.1f} ms" for seconds in match.seconds_a_move)
            lines.append(f"Time used a move: {match.a} {a}, {match.b} {b}.")
    for rating in result.ratings:
        if rating.replies:
            lines.append(
                f"{rating.player}: {illegal_text(rating.illegal_replies, rating.replies)}."
            )
    return lines


def _elo(rating: PlayerRating, anchor: str) -> str:
    if rating.player == anchor:
        return "0"
    low, high = rating.interval
    return f"{rating.elo:+.0f} [{low:+.0f}, {high:+.0f}] {BOUNDS.get(rating.bound, '')}".rstrip()


def cross_table(result: TournamentResult) -> dict[tuple[str, str], float]:
    """What the first of two players scored against the second, or won from it in mbb/hand."""
    cells = {}
    for match in result.matches:
        cells[match.a, match.b], cells[match.b, match.a] = _both_sides(match)
    return cells


def _both_sides(match: MatchResult) -> tuple[float, float]:
    if match.HasField("score"):
        return match.score, round(1 - match.score, 4)
    return match.mbb_per_hand, 0 - match.mbb_per_hand
