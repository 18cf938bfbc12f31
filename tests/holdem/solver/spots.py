"""Spots that several tests solve."""

CALLER = "QQ-77,AQs-ATs,KJs+,QTs+,JTs,98s,87s,AQo"
RAISER = "99+,AJs+,A5s,KQs,76s,AKo"
RIVER = {"board": "Ks9h5d2c7s", "pot": 2000, "stack": 19_000}
FLOP = {
    "board": "8h7h2h",
    "pot": 1200,
    "stack": 1500,
    "bets": "0.5",
    "raises": "allin",
    "ranges": ["AA,AKs,76s", "QQ,88,KQs"],
}


def flags(spot):
    ranges = ["--ranges", *spot["ranges"]] if "ranges" in spot else []
    return [*(f"--{name}={value}" for name, value in spot.items() if name != "ranges"), *ranges]
