"""What a text says of one game, before its moves are checked."""

from dataclasses import dataclass, field

from sparring.xiangqi.records.tokens import HEADERS, Token


@dataclass
class Draft:
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    numbers: list[tuple[int, int]] = field(default_factory=list)  # each with the ply that follows
    ending: str = ""
    has_header: bool = False  # lines such as "红方: ..." in place of tags
    last_remark: str = ""  # a line of prose that no move has followed
    stray: str = ""  # a word that stands after `moves`, where a move should be
    fault: str = ""

    @property
    def is_refused(self) -> bool:
        return bool(self.fault or self.stray)

    @property
    def is_game(self) -> bool:
        return bool(self.tags or self.moves or self.is_refused)

    @property
    def is_open(self) -> bool:
        return not self.ending and bool(self.moves or self.numbers or self.is_game)


def noted(draft: Draft, token: Token) -> Draft:
    """The draft with what a line outside any tag says, or a new one if that is another game's."""
    if token.lastgroup == "loose_fen":
        draft.tags["FEN"], draft.fault = token["fen"], ""
    elif token.lastgroup == "loose_result":
        draft.tags["Result"] = token["said"]
    elif token.lastgroup == "diagram":
        draft.fault = "its start is drawn as a diagram; copy the game as DhtmlXQ, or add its FEN"
    else:
        tag = HEADERS.get(token["key"] or token["wxf_key"])
        draft = Draft() if tag in draft.tags and tag in ("Title", "Red") else draft
        draft.has_header = True
        if tag and (value := (token["text"] or token["wxf_text"] or "").strip()):
            draft.tags[tag] = value
    return draft
