"""Whether intervals and sequential tests keep their promises, on simulated players."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.simulated import Style, coverage, sequential_tests
from benchmarks.table import Row
from sparring.ratings.sprt import Sprt

TOURNAMENTS, TESTS = 1000, 2000
NOISE = 0.01  # two standard errors of a rate of 5% over so many tests
STYLES = {
    "no draws": Style(),
    "60% draws": Style(draws=0.6),
    "half the pairs end alike": Style(draws=0.2, linked=0.5),
    "half the openings decide": Style(draws=0.2, lopsided=0.5),
}
FIELDS = {
    "4 players over 300 Elo, 20 games a pair": ([0, 100, -100, 200], 20),
    "5 players over 1,200 Elo, 100 games a pair": ([0, 300, -300, 600, 900], 100),
}


def rows(_: Path) -> Iterator[Row]:
    for field, (elos, games) in FIELDS.items():
        for name, style in STYLES.items():
            share = coverage(elos, games, style, TOURNAMENTS)
            what = f"95% intervals that hold the truth: {field}, {name}"
            yield Row(what, f"{share:.1%}", "", "93 to 97%", 0.93 <= share <= 0.97)
    for sprt in (Sprt(0, 20), Sprt(0, 100)):
        for name, style in STYLES.items():
            false_h1, length = sequential_tests(sprt, sprt.elo0, style, TESTS)
            false_h0 = 1 - sequential_tests(sprt, sprt.elo1, style, TESTS)[0]
            what = f"Wrong H1 and wrong H0 of --sprt {sprt.elo0},{sprt.elo1}: {name}"
            figure, met = f"{false_h1:.1%}, {false_h0:.1%}", max(false_h1, false_h0) <= 0.05 + NOISE
            yield Row(what, figure, f"{length:,.0f} games a test", "5%", met)
