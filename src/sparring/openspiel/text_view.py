"""A state of an OpenSpiel game in words."""

from typing import Any

import pyspiel

from sparring.games.situation import Situation, move_name, named_moves
from sparring.openspiel.entry import MARKED_X_AND_O

CARDS = ("Jack", "Queen", "King")
RULES = {
    "kuhn_poker": "You are playing Kuhn poker. The deck is a Jack, a Queen and a King. Each player "
    "antes 1 chip and gets one card. Pass checks, or folds to a bet. Bet puts in 1 more chip, to "
    "bet or to call. If nobody folds, the higher card takes the pot. Win as many chips as you can.",
    "leduc_poker": "You are playing Leduc poker. The deck is two Jacks, two Queens and two Kings. "
    "Each player antes 1 chip and gets one card. After a round of betting one public card is "
    "dealt, and there is a second round. Call also checks. Raise is by 2 chips in the first round "
    "and by 4 in the second, at most twice a round. If nobody folds, a pair with the public card "
    "takes the pot, or else the higher card. Win as many chips as you can.",
    "connect_four": "You are playing Connect Four. A move drops your piece into a column, numbered "
    "from 0 on the left. Four of yours in a row, in any direction, win. x moves first.",
    "tic_tac_toe": "You are playing tic-tac-toe. A move is your mark, then a row and a column, "
    "numbered from 0 at the top left. Three of yours in a row win. x moves first.",
}
LEDUC_MOVES, LEDUC_STACK = ("Fold", "Call", "Raise"), 100


def situation(state: Any) -> Situation:
    game, player = state.get_game(), state.current_player()
    kind, name = game.get_type(), _usual_name(game)
    rules = RULES.get(name) or (
        f"You are playing {kind.long_name}, as OpenSpiel's {game} has it. "
        "Get the highest payoff that you can."
    )
    moves = named_moves(
        (state.action_to_string(action), action) for action in state.legal_actions()
    )
    seat = f"You are player {player}, of players 0 and 1."
    if kind.information == pyspiel.GameType.Information.PERFECT_INFORMATION:
        if name in MARKED_X_AND_O:
            seat += f" You play {'xo'[player]}."
        return Situation(rules, f"{board_text(state)}\n{seat}", _history(state), moves)
    lines, history = [seat], None
    if name in ("kuhn_poker", "leduc_poker"):
        cards, history = _kuhn(state) if name == "kuhn_poker" else _leduc(state)
        lines.append(cards)
    elif kind.provides_observation_string:
        lines.append(f"Observation:\n{state.observation_string(player).rstrip()}")
    if kind.provides_information_state_string:
        lines.append(f"Information state: {state.information_state_string(player).rstrip()}")
    return Situation(rules, "\n".join(lines), history, moves)


def board_text(state: Any) -> str:
    """Of a game that hides nothing."""
    board = str(state).rstrip()
    if _usual_name(state.get_game()) == "connect_four":
        return f"{board}\n0123456"
    return board


def flaw_of_view(game: Any) -> str | None:
    kind = game.get_type()
    is_open = kind.information == pyspiel.GameType.Information.PERFECT_INFORMATION
    if is_open or kind.provides_observation_string or kind.provides_information_state_string:
        return None
    return "it has no text for what one player sees"


def forfeit_payoff(state: Any) -> float:
    """Player 0's, if the mover gives up: in Kuhn and Leduc a fold, and elsewhere the worst loss."""
    game, player = state.get_game(), state.current_player()
    name = _usual_name(game)
    lost = 1 if name == "kuhn_poker" else -game.min_utility()
    if name == "leduc_poker":
        lost = LEDUC_STACK - state.money()[player]
    return float(lost if player else -lost)


def _usual_name(game: Any) -> str:
    """Of a game whose rules are written above, unless a parameter has changed them."""
    name = str(game.get_type().short_name)
    usual = name in RULES and game.get_parameters() == pyspiel.load_game(name).get_parameters()
    return name if usual else ""


def _history(state: Any) -> list[str]:
    replay, moves = state.get_game().new_initial_state(), []
    if state.get_game().get_type().chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
        return [str(action) for action in state.history()]  # a replay would take another course
    for action in state.history():
        moves.append(move_name(replay.action_to_string(action)))
        replay.apply_action(action)
    return moves


def _kuhn(state: Any) -> tuple[str, list[str]]:
    player, dealt = state.current_player(), state.history()
    moves = _by_turn([("Pass", "Bet")[action] for action in dealt[2:]], player)
    return f"Your card: {CARDS[dealt[player]]}", moves


def _leduc(state: Any) -> tuple[str, list[str]]:
    player = state.current_player()
    cards = f"Your card: {CARDS[state.private_card(player) // 2]}\nPot: {state.pot()} chips"
    moves = _by_turn([LEDUC_MOVES[action] for action in state.round1()], player)
    if state.round() == 2:
        public = CARDS[state.public_card() // 2]
        cards += f"\nPublic card: {public}"
        second = _by_turn([LEDUC_MOVES[action] for action in state.round2()], player)
        moves += [f"the public card is a {public}", *second]
    return cards, moves


def _by_turn(moves: list[str], player: int) -> list[str]:
    return [f"{'you' if n % 2 == player else 'opponent'} {move}" for n, move in enumerate(moves)]
