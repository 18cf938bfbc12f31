"""The `search` option: the first street that a player solves. The river is 3."""

from sparring.errors import InputError, quoted

NO_SEARCH = 4
SEARCHES = {"none": NO_SEARCH, "river": 3, "turn": 2}
BEST_SEARCH = SEARCHES["turn"]  # for the page and the bots


def first_searched_street(name: str) -> int:
    if name.lower() not in SEARCHES:
        raise InputError(f"search must be none, river or turn, not {quoted(name)}")
    return SEARCHES[name.lower()]
