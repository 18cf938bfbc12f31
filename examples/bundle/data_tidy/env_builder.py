from pathlib import Path


def build_env() -> None:
    Path("inbox").mkdir()
    for name in ("plan.txt", "to do.txt", "photo.png", "old.txt.bak"):
        Path("inbox", name).write_text(name)
