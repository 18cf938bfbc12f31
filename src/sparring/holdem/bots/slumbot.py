"""A client of Slumbot's HTTP API.

The API cannot be asked how a hand stands. So an action whose reply is lost is never sent again,
since it might then be made twice: that hand is left unfinished, and another is dealt.
"""

import http.client
import json
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable

from pydantic import BaseModel, Field, ValidationError

from sparring.errors import InputError, SparringError, UnavailableError, quoted
from sparring.holdem.bots.remote_match import RemoteMatch
from sparring.holdem.rules.betting import CALL, FOLD, owed
from sparring.holdem.rules.table import Table
from sparring.runtime.progress import ProgressCallback

RULES = Table().rules()
TIMEOUT_SECONDS = 60
WAITS = (0.5, 1, 2, 4, 8, 16, 30)  # seconds, before each new attempt
MOST_UNFINISHED_IN_A_ROW = 10
MAX_REPLY_BYTES = 2**20


class Reply(BaseModel):
    action: str = ""
    client_pos: int = Field(0, ge=0, le=1)
    hole_cards: list[str] = []
    bot_hole_cards: list[str] | None = None
    board: list[str] = []
    winnings: int | None = None
    token: str | None = None
    error_msg: str | None = None


class _NoReplyError(UnavailableError):
    """The server may or may not have done what it was asked."""


class _NotSentError(_NoReplyError):
    pass


class _RefusedError(SparringError):
    pass


class SlumbotClient:
    def __init__(self, url: str, tell: Callable[[str], None]) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise InputError(f"--url must be as https://slumbot.com/slumbot/api, not {quoted(url)}")
        self.tell = tell
        self._url = url.rstrip("/")
        if not parts.path.strip("/"):
            self._url += "/slumbot/api"
        self._token: str | None = None

    def new_hand(self) -> Reply:
        try:
            return self._retried("new_hand", {}, _NoReplyError)
        except _RefusedError as error:
            if not self._token:
                raise
            self.tell(f"{error}; beginning again without the token")
            self._token = None
            return self.new_hand()

    def act(self, action: str) -> Reply:
        return self._retried("act", {"incr": action}, _NotSentError)

    def _retried(self, name: str, body: dict[str, str], harmless: type[Exception]) -> Reply:
        for wait in WAITS:
            try:
                return self._post(name, body)
            except harmless as error:
                self.tell(f"{error}; trying again in {wait:g} s")
                time.sleep(wait)
        return self._post(name, body)

    def _post(self, name: str, body: dict[str, str]) -> Reply:
        url, data = f"{self._url}/{name}", body | ({"token": self._token} if self._token else {})
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(data).encode(), headers)
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                reply = Reply.model_validate_json(response.read(MAX_REPLY_BYTES))
        except urllib.error.HTTPError as error:
            with error:
                kind = _NoReplyError if error.code >= 500 or error.code == 429 else _RefusedError
                raise kind(f"{url} answered with status {error.code}") from None
        except urllib.error.URLError as error:  # urllib wraps only what fails before the reply
            raise _NotSentError(f"cannot reach {url}: {error.reason}") from None
        except (OSError, http.client.HTTPException) as error:
            raise _NoReplyError(f"the reply from {url} was lost: {error!r:.100}") from None
        except ValidationError:
            raise _NoReplyError(f"the reply from {url} is cut short, or not Slumbot's") from None
        if reply.error_msg:
            raise _RefusedError(f"{url} refused: {quoted(reply.error_msg, 200)}")
        self._token = reply.token or self._token
        return reply


def play(
    match: RemoteMatch, client: SlumbotClient, hands: int, on_progress: ProgressCallback
) -> None:
    match.warm_up()
    in_a_row = 0
    while len(match.winnings) < hands:
        on_progress(len(match.winnings) / hands)
        reply = client.new_hand()
        try:
            _play_hand(match, client, reply)
            in_a_row = 0
        except (_NoReplyError, _RefusedError) as error:
            match.unfinished, in_a_row = match.unfinished + 1, in_a_row + 1
            if isinstance(error, _NotSentError) or in_a_row == MOST_UNFINISHED_IN_A_ROW:
                raise
            client.tell(f"{error}; this hand is left unfinished")


def _play_hand(match: RemoteMatch, client: SlumbotClient, reply: Reply) -> None:
    match.begin(reply.client_pos)
    if not (hole := "".join(reply.hole_cards)):
        raise SparringError("the reply to new_hand has no hole_cards; is --url Slumbot's API?")
    while True:
        match.follow(reply.action, raise_letter="b")
        its_hole = "".join(reply.bot_hole_cards or ())
        holes = [hole, its_hole] if match.seat == 0 else [its_hole, hole]
        match.see(holes, "".join(reply.board))
        if reply.winnings is not None:
            return match.finish(reply.winnings)
        if not match.is_to_act():
            raise SparringError(f"Slumbot asks for an action after {quoted(reply.action)}")
        action, passive = match.decide(), "c" if owed(match.state)[0] else "k"
        bet = f"b{action - match.earlier_streets}"
        reply = client.act({FOLD: "f", CALL: passive}.get(action, bet))
