"""Board games: paired openings, played to the end. Nothing is adjudicated."""

import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sparring.games.draws import Draws
from sparring.games.entry import GameEntry
from sparring.games.game import Game
from sparring.games.opening import Opening, begin_at
from sparring.games.player import Cause, MatchKind, NewGames
from sparring.games.turn import Turn
from sparring.kernels.arrays import Actions, Array, Ints, offsets
from sparring.matches.arena import Arena, Batch, Pace
from sparring.matches.openings import Book, choose_openings
from sparring.matches.records import CrossTable, GameRecord, Pairs, pairs_of
from sparring.matches.referee import Refereed, with_conduct
from sparring.ratings.bradley_terry import PairScores, fit_ratings
from sparring.ratings.elo import estimate
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import MatchResult, PlayerRating

OUTCOMES = {1: "win", 0: "draw", -1: "loss"}
PGN_RESULTS = {1: "1-0", 0: "1/2-1/2", -1: "0-1"}
MOST_GAMES_A_BATCH, SIMULATIONS_A_BATCH, LLM_GAMES_A_BATCH = 128, 16_384, 64
LONE_GAMES_A_BATCH = 10  # that are played one after another, and share the start of an engine
MOST_PROFILED = 40  # players; with more, Wald's intervals take the place of the profile's


class BoardArena(Arena[Turn]):
    kind = MatchKind.BOARD
    default_games, llm_games, max_games = 100, 20, 10_000
    max_total = 500_000
    has_elo = True
    options = frozenset({"simulations", "clock", "book", "sprt", "judge"})

    def __init__(self, game: GameEntry) -> None:
        super().__init__(game)
        self._rules = game.board_game()

    def openings(self, count: int, seed: int, book: Book | None) -> Sequence[Opening]:
        return choose_openings(self.game, count, seed, book)

    def batch_size(self, pace: Pace) -> int:
        if pace.has_llm:  # its requests are the slow part, whoever it plays
            return LLM_GAMES_A_BATCH
        if pace.is_timed:
            return 1
        pairs = SIMULATIONS_A_BATCH // pace.simulations // 2
        most = LONE_GAMES_A_BATCH if pace.plays_one_game else MOST_GAMES_A_BATCH
        return min(max(2 * pairs, 1), most)

    def play(
        self, players: Sequence[Refereed], batch: Batch, on_progress: ProgressCallback
    ) -> list[GameRecord]:
        for side, player in enumerate(players):
            # By its name, so that two players who both move at random do not mirror each other.
            seed = batch.seed, zlib.crc32(batch.names[side].encode(errors="replace"))
            draws = Draws.seeded(seed, batch.numbers ^ side)
            player.restart(NewGames(batch.numbers.tolist(), draws))
        records = with_conduct(_Games(self._rules, players, batch).play(on_progress), players)
        if not batch.texts:
            return records
        return [record._replace(text=self._text(record, batch.names)) for record in records]

    def result(self, pairs: Pairs) -> MatchResult:
        results = pairs.results.astype(np.int64)
        figures = estimate((results + 1) / 2, pairs.distinct_share())
        records = pairs.details
        return MatchResult(
            games=results.size,
            wins=int((results == 1).sum()),
            draws=int((results == 0).sum()),
            losses=int((results == -1).sum()),
            score=round(figures.score, 4),
            score_interval=[round(bound, 4) for bound in figures.score_interval],
            elo=round(figures.elo, 1) + 0.0,
            interval=[round(bound, 1) for bound in figures.elo_interval],
            distinct_games=len({(record.fen, tuple(record.actions)) for record in records}),
            endings=Counter(f"{OUTCOMES[int(r.result)]} by {r.ending}" for r in records),
            pair_scores=_pair_scores(pairs).tolist(),
            declined=sum(record.ending == Cause.DECLINED for record in records),
        )

    def rate(self, ratings: Sequence[PlayerRating], results: CrossTable, anchor: int) -> None:
        for place, rating in enumerate(ratings):
            if rating.games:
                total = sum(float(pairs.results.sum()) for pairs in pairs_of(place, results))
                rating.score = round((1 + total / rating.games) / 2, 4)
        scores = [
            PairScores(a, b, (pairs.distinct_share() * _pair_scores(pairs)).tolist())
            for (a, b), pairs in results.items()
        ]
        fitted = fit_ratings(scores, anchor, profile=len(ratings) <= MOST_PROFILED)
        for place, found in fitted.items():
            ratings[place].elo = round(found.elo, 1) + 0.0
            ratings[place].bound = found.bound
            ratings[place].interval.extend(round(end, 1) for end in found.interval)
        if len(ratings) == 2 and results:
            # With no third player there is nothing to fit, and the match's own figures stand.
            other = 1 - anchor
            match = self.result(pairs_of(other, results)[0])
            ratings[other].elo = match.elo
            ratings[other].interval[:] = match.interval

    def are_legal(self, turn: Turn, actions: Array) -> Array:
        moves, counts = turn.positions.moves, turn.positions.counts
        return np.logical_or.reduceat(moves == np.repeat(actions, counts), offsets(counts)[:-1])

    def concessions(self, turn: Turn) -> Actions:
        """These are never played, since a lapse ends the game."""
        return np.zeros(len(turn.rows), np.uint16)

    def _text(self, record: GameRecord, names: Sequence[str]) -> str:
        a_is_red = record.number % 2 == 0
        red, black = names if a_is_red else reversed(names)
        ending = record.ending.replace("_", " ")
        tags = {
            "Event": "Sparring",
            "Round": str(record.number + 1),
            "Red": red,
            "White": red,  # Ordo and BayesElo know only chess's names for the sides
            "Black": black,
            "Result": PGN_RESULTS[int(record.result if a_is_red else -record.result)],
            "Termination": f"forfeit ({ending})" if any(record.forfeits) else ending,
        }
        if record.fen:
            tags["FEN"] = record.fen
        return self.game.format_game(record.actions, tags)


def _pair_scores(pairs: Pairs) -> Array:
    """How many pairs of games gave A 0, 0.5, 1, 1.5 and 2 points."""
    return np.bincount(pairs.results.astype(np.int64).sum(axis=1) + 2, minlength=5)


class _Games:
    """The game loop of board games."""

    def __init__(self, game: Game, players: Sequence[Refereed], batch: Batch) -> None:
        self._game = game
        self._players = players
        self._batch = batch
        self._seats = batch.numbers % 2  # A's
        self._going = np.arange(len(batch.numbers), dtype=np.int32)
        self._histories: list[list[int]] = [[] for _ in self._going]
        self._env = begin_at(game, batch.openings, self._note)

    def play(self, on_progress: ProgressCallback) -> list[GameRecord]:
        while len(self._going):
            self._let_move(0)
            self._let_move(1)
            on_progress(1 - len(self._going) / len(self._seats))
        final = self._env.observe(np.arange(len(self._seats), dtype=np.int32))
        results = np.where(final.players == self._seats, final.results, -final.results)
        records = []
        for row, number in enumerate(self._batch.numbers.tolist()):
            ending = self._game.endings[final.endings[row]]
            result, ending = self._ruling(row, int(results[row]), ending)
            opening, actions = self._batch.openings[row], tuple(self._histories[row])
            record = GameRecord(number, result, ending, opening.fen, actions)
            records.append(record._replace(opening_plies=len(opening.actions)))
        return records

    def _ruling(self, row: int, result: int, ending: str) -> tuple[int, str]:
        """A's result and the ending, given those of the last position."""
        for player, if_it_loses in zip(self._players, (-1, 1), strict=True):
            if lapse := player.lapses.get(row):
                return if_it_loses if lapse.cause.is_forfeit else 0, lapse.cause.value
            if result == if_it_loses and not player.knows(ending):
                return 0, ending
        return result, ending

    def _let_move(self, side: int) -> None:
        """One move in each game where it is the turn of A, for 0, or of B."""
        going, now = self._going, self._env.observe(self._going)
        due = np.flatnonzero((now.endings == 0) & (now.players == self._seats[going] ^ side))
        self._going = going[now.endings == 0]
        if not len(due):
            return
        player, rows = self._players[side], going[due]
        actions = player.act(Turn(self._env, rows, now.select(due)))
        if player.lapses:
            lapsed = np.isin(rows, list(player.lapses))
            self._going = self._going[~np.isin(self._going, rows[lapsed])]
            rows, actions = rows[~lapsed], actions[~lapsed]
        self._env.play(rows, actions)
        self._note(rows, actions)

    def _note(self, rows: Ints, actions: Actions) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._histories[row].append(action)
        for player in self._players:
            player.inform(rows, actions)
