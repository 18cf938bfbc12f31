from pathlib import Path


def build_env() -> None:
    for ticket in range(4300, 4600):
        folder = Path("archive", f"box{ticket % 7}")
        folder.mkdir(parents=True, exist_ok=True)
        text = f"ticket: {ticket}\nowner: user{ticket * 31 % 997}\n"
        (folder / f"{ticket * 7919 % 10_007}.txt").write_text(text)
