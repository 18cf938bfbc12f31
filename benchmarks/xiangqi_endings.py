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
AE, AAE, AEE, AAEE = "4k4/4a4/4b4", "4ka3/4a4/4b4", "2b1k4/4a4/4b4", "2b1ka3/4a4/4b4"
ALONE, ADVISED, GUARDED = "9/9/3K5", "9/4A4/3K5", "4B4/4A4/2BAK4"

# Nothing was tuned on these. If they are ever used for that, they must be replaced.
FORTY = {
    f"{A}/6n2/9/9/1R7/{ALONE}": WIN,
    f"{A}/6c2/9/9/1R7/{ALONE}": WIN,
    f"{BARE}/p5p2/9/9/1R7/{ALONE}": WIN,
    f"{AE}/9/9/9/1R7/{ALONE}": WIN,
    f"{AAEE}/2n3n2/9/9/1R5R1/{GUARDED}": WIN,
    f"{AAEE}/2n3c2/9/9/1R5R1/{GUARDED}": WIN,
    f"{AA}/6r2/9/9/1R5C1/{GUARDED}": WIN,
    f"{A}/8r/9/9/1R4N2/{GUARDED}": WIN,
    f"{AAEE}/8c/9/9/1R4N2/{GUARDED}": WIN,
    f"{AAEE}/2n6/9/9/1R4N2/{GUARDED}": WIN,
    f"{AA}/8c/2P6/9/1R7/{GUARDED}": WIN,
    f"{AA}/9/2P6/9/6N2/{ALONE}": WIN,
    f"{EE}/9/1P7/9/6N2/{ALONE}": WIN,
    f"{AA}/9/2P6/9/7C1/{ADVISED}": WIN,
    f"{EE}/9/3P1P3/9/9/{ALONE}": WIN,
    f"{E}/9/9/9/1C7/{ADVISED}": WIN,
    f"{EE}/9/9/9/1C5C1/{ADVISED}": WIN,
    f"{AAEE}/9/3P1P3/9/6N2/{GUARDED}": WIN,
    f"{AAEE}/9/3P1P3/9/7C1/{GUARDED}": WIN,
    f"{AAEE}/9/9/9/1R5C1/{ALONE}": WIN,
    f"{AE}/9/9/9/2N6/{ALONE}": DRAW,
    f"{AEE}/9/9/9/2N6/{GUARDED}": DRAW,
    f"{AAE}/9/9/9/1C7/{GUARDED}": DRAW,
    f"{AA}/9/9/9/1C7/4B4/9/2BK5": DRAW,
    f"{AA}/9/2P6/9/9/{ALONE}": DRAW,
    f"{EE}/9/1P7/9/9/{ALONE}": DRAW,
    f"{AAE}/9/3P1P3/9/9/{GUARDED}": DRAW,
    f"{AEE}/9/3P1P3/9/9/{GUARDED}": DRAW,
    f"{AAEE}/6c2/9/9/1R7/{GUARDED}": DRAW,
    f"{AAEE}/6n2/9/9/1R7/{GUARDED}": DRAW,
    f"{AA}/4r4/9/9/1R7/{GUARDED}": DRAW,
    f"{AAEE}/6n2/9/9/2N6/{GUARDED}": DRAW,
    f"{AAEE}/6c2/9/9/1C7/{GUARDED}": DRAW,
    f"{AAEE}/6r2/9/9/1R5C1/{GUARDED}": DRAW,
    f"{AAEE}/7n1/2P6/9/1N7/{GUARDED}": DRAW,
    f"{AAEE}/7c1/2P6/9/1C7/{GUARDED}": DRAW,
    f"{AAEE}/8c/9/9/2N4C1/{GUARDED}": DRAW,
    f"{AAEE}/8c/2P1P1P2/9/9/{GUARDED}": DRAW,
    f"{AAEE}/9/2P6/6p2/9/{GUARDED}": DRAW,
    f"{AA}/6c2/9/9/2N6/{GUARDED}": DRAW,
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
