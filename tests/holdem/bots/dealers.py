"""Stand-ins for ACPC's dealer and for Slumbot. The rules are OpenSpiel's, which are ACPC's code."""

import contextlib
import json
import random
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyspiel

from sparring.holdem.cards.deck import NAMES

GAME = pyspiel.load_game(
    "universal_poker(betting=nolimit,numPlayers=2,numRounds=4,blind=100 50,firstPlayer=2 1 1 1,"
    "numSuits=4,numRanks=13,numHoleCards=2,numBoardCards=0 3 1 1,stack=20000 20000,"
    "bettingAbstraction=fullgame)"
)


class Hand:
    """The house plays the other seat, with bets of any size."""

    def __init__(self, seat, rng):
        self.seat, self.rng, self.state = seat, rng, GAME.new_initial_state()
        self.cards, self.acpc, self.slumbot = [], "", ""
        self.top, self.earlier, self.owes = 100, 0, True
        self.deal()

    def deal(self):
        while self.state.is_chance_node():
            self.state.apply_action(card := self.rng.choice(self.state.legal_actions()))
            self.cards.append(NAMES[card])
            if len(self.cards) > 6:
                self.acpc, self.slumbot = self.acpc + "/", self.slumbot + "/"
                self.earlier = self.top

    def act(self, action):
        assert action in self.state.legal_actions(), f"{action} after {self.acpc}"
        self.acpc += ["f", "c", f"r{action}"][min(action, 2)]
        self.slumbot += ["f", "kc"[self.owes], f"b{action - self.earlier}"][min(action, 2)]
        self.top, self.owes = max(self.top, action), action > 1
        self.state.apply_action(action)
        self.deal()

    def house_acts(self):
        legal, draw = self.state.legal_actions(), self.rng.random()
        raises = legal[legal.index(1) + 1 :]
        small = raises[int(len(raises) * self.rng.random() ** 8)] if raises else 1
        self.act(legal[0] if draw < 0.05 else small if draw > 0.7 else 1)

    def holes(self):
        shown = self.state.is_terminal() and not self.acpc.endswith("f")
        return [self.cards[2 * n : 2 * n + 2] * (shown or n == self.seat) for n in (0, 1)]

    def won(self):
        return int(self.state.returns()[self.seat])


@contextlib.contextmanager
def acpc_dealer(hands, *, hangs_up=False):
    """Yields its port, and a list that takes what the client wins in each hand."""
    winnings, rng = [], random.Random(0)

    def deal(file):
        assert file.readline() == "VERSION:2.0.0\r\n"
        file.write("# a comment\r\n")
        for number in range(hands + hangs_up):
            hand = Hand(number % 2, rng)
            while True:
                holes, board = "|".join(map("".join, hand.holes())), hand.cards[4:]
                streets = ["".join(board[:3]), *board[3:]] if board else []
                line = f"MATCHSTATE:{hand.seat}:{number}:{hand.acpc}:{'/'.join([holes, *streets])}"
                print(line, end="\r\n", file=file, flush=True)
                if number == hands:
                    return
                if hand.state.is_terminal():
                    break
                if hand.state.current_player() != hand.seat:
                    hand.house_acts()
                    continue
                echo, _, word = file.readline().removesuffix("\r\n").rpartition(":")
                assert echo == line
                hand.act("fc".index(word) if len(word) == 1 else int(word.removeprefix("r")))
            winnings.append(hand.won())

    def serve():
        with server.accept()[0] as connection, connection.makefile("rw", newline="") as file:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deal(file)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1], winnings


class Slumbot(HTTPServer):
    """It changes its token at every call. `mishaps` says what goes wrong, by the call's number."""

    def __init__(self, mishaps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api"
        self.winnings, self.illegal, self.mishaps = [], [], mishaps
        self.calls, self.token, self.rng = 0, None, random.Random(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, path, body):
        if body.get("token") not in (None, self.token):
            return {"error_msg": "unknown token"}
        if path == "/api/new_hand":
            self.hand = Hand(self.calls % 2, self.rng)
        hand, word = self.hand, body.get("incr")
        if word:
            simple = {"f": 0, "kc"[hand.owes]: 1}
            action = simple.get(word, int(word[1:] or -(10**6)) + hand.earlier)
            if action not in hand.state.legal_actions():
                self.illegal.append((hand.slumbot, word))
                return {"error_msg": "illegal"}
            hand.act(action)
        while hand.state.current_player() == 1 - hand.seat:
            hand.house_acts()
        self.token, holes = f"token {self.calls}", hand.holes()
        reply = {"action": hand.slumbot, "client_pos": hand.seat, "token": self.token}
        reply |= {"hole_cards": holes[hand.seat], "board": hand.cards[4:]}
        if hand.state.is_terminal():
            reply |= {"winnings": hand.won(), "bot_hole_cards": holes[1 - hand.seat]}
        return reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.calls += 1
        if (mishap := server.mishaps.get(server.calls)) == "busy":
            return self.send_error(503)
        reply = server.answer(self.path, body)
        if mishap != "reply lost":
            server.winnings += [reply["winnings"]] if "winnings" in reply else []
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())
        return None

    def log_message(self, *_):
        pass
