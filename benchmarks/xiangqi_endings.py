"""What an agent makes of endings whose results are known, in 100 ms each.

The results are those of Xiangqi's standard endgame theory, and are model-labelled. Red moves.
"""

from collections.abc import Iterator
from pathlib import Path

import sparring
from benchmarks.table import Row

MOVETIME = 100
MOST_FOR_A_DRAW, LEAST_FOR_A_WIN = 0.15, 0.5
WIN, DRAW = True, False

FOUR = {
    "2bakab2/9/9/9/9/9/9/9/9/3K3N1": DRAW,
    "3k5/9/9/9/9/9/9/9/9/4K2C1": DRAW,
    "2bakab2/9/9/9/9/9/9/7C1/4A4/2B1KAB2": DRAW,
    "3k5/9/9/9/9/9/9/9/9/4KA1C1": WIN,
}

# Black's three home ranks, by its advisors and elephants, and Red's.
BARE, A, AA, E, EE = "4k4/9/9", "4k4/4a4/9", "4ka3/4a4/9", "4k4/9/4b4", "2b1k4/9/4b4"
AAE, AEE, AAEE = "4ka3/4a4/4b4", "2b1k4/4a4/4b4", "2b1ka3/4a4/4b4"
ALONE, ADVISED, GUARDED = "9/9/3K5", "9/4A4/3K5", "4B4/4A4/2BAK4"

FORTY = {
    f"{BARE}/9/2P6/9/9/{ALONE}": WIN,
    f"{BARE}/9/9/9/2N6/{ALONE}": WIN,
    f"{A}/9/9/9/2N6/{ALONE}": WIN,
    f"{AA}/9/9/9/1R7/{ALONE}": WIN,
    f"{EE}/9/9/9/1R7/{ALONE}": WIN,
    f"{AAE}/9/9/9/1R7/{ALONE}": WIN,
    f"{AEE}/9/9/9/1R7/{ALONE}": WIN,
    f"{A}/9/9/9/1C7/{ADVISED}": WIN,
    f"{AA}/9/9/9/1C7/{ADVISED}": WIN,
    f"{AA}/9/9/9/1C5C1/{ALONE}": WIN,
    f"{AA}/9/2P3P2/9/9/{ALONE}": WIN,
    f"{AAEE}/9/2P1P1P2/9/9/{GUARDED}": WIN,
    f"{AAEE}/9/9/9/2N3N2/{GUARDED}": WIN,
    f"{AAEE}/9/9/9/2N4C1/{GUARDED}": WIN,
    f"{AAEE}/9/9/9/1R5R1/{ALONE}": WIN,
    f"{AAEE}/9/4P4/9/1R7/{ALONE}": WIN,
    f"{AAEE}/9/9/9/1R4N2/{ALONE}": WIN,
    f"{AAE}/9/2P6/9/6N2/{ALONE}": WIN,
    f"{AA}/6n2/9/9/1R7/{ALONE}": WIN,
    f"{AAEE}/9/9/9/1C5C1/{GUARDED}": WIN,
    f"{AAEE}/9/9/9/1R7/{ALONE}": DRAW,
    f"{AAEE}/9/9/9/7R1/{GUARDED}": DRAW,
    f"{AA}/9/9/9/2N6/{ALONE}": DRAW,
    f"{EE}/9/9/9/2N6/{ALONE}": DRAW,
    f"{E}/9/9/9/9/9/9/1N1K5": DRAW,
    f"{AAE}/9/9/9/2N6/{GUARDED}": DRAW,
    f"{A}/9/2P6/9/9/{ALONE}": DRAW,
    f"{E}/9/1P7/9/9/{ALONE}": DRAW,
    f"{AAEE}/9/4P4/9/9/{GUARDED}": DRAW,
    f"P8/4k4/9/9/9/9/9/{ALONE}": DRAW,
    f"{A}/9/9/9/1C7/{ALONE}": DRAW,
    f"{BARE}/9/9/9/1C7/4B4/9/2BK5": DRAW,
    f"{EE}/9/9/9/1C7/{GUARDED}": DRAW,
    f"{AAEE}/9/2P3P2/9/9/{GUARDED}": DRAW,
    f"{AAEE}/9/2P6/9/6N2/{GUARDED}": DRAW,
    f"{AAEE}/9/2P6/9/7C1/{GUARDED}": DRAW,
    f"{AAEE}/7r1/9/9/1R7/{GUARDED}": DRAW,
    f"{AAEE}/6n2/9/9/1C7/{GUARDED}": DRAW,
    f"{AAEE}/7r1/2P6/9/1R7/{GUARDED}": DRAW,
    f"{AAEE}/7r1/9/9/1R4N2/{GUARDED}": DRAW,
}


def misjudged(model: Path, endings: dict[str, bool]) -> dict[str, float]:
    agent, wrong = sparring.load(f"{model}:movetime={MOVETIME}"), {}
    for board, is_won in endings.items():
        value = agent.analyze(fen=f"{board} w", lines=1).value
        assert value is not None
        if not (value > LEAST_FOR_A_WIN if is_won else abs(value) < MOST_FOR_A_DRAW):
            wrong[board] = value
    return wrong


def ending_rows(model: Path) -> Iterator[Row]:
    for endings, least in ((FOUR, 4), (FORTY, 36)):
        wrong = misjudged(model, endings)
        right = len(endings) - len(wrong)
        missed = "; ".join(f"`{board}` {value:+.2f}" for board, value in wrong.items())
        what = f"Endings valued rightly, of {len(endings)}"
        yield Row(what, str(right), missed, str(least), right >= least)
