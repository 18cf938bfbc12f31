from pathlib import Path


def build_env() -> None:
    names = ("Sales", "help", "sales", "admin", "HELP")
    Path("addresses.txt").write_text("".join(f"{name}@example.com\n" for name in names))
