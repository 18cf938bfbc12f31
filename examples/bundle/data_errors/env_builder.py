import random
from pathlib import Path


def build_env() -> None:
    Path("logs").mkdir()
    lines = ["ERROR disk full"] * 37 + ["INFO no ERROR seen"] * 21 + ["INFO started"] * 842
    random.shuffle(lines)
    for day in range(3):
        dated = (f"2031-01-0{day + 1} {line}\n" for line in lines[day::3])
        Path(f"logs/day{day + 1}.log").write_text("".join(dated))
