from pathlib import Path


def build_env() -> None:
    Path("service.ini").write_text("[web]\nport = 8080\n\n[database]\nport = 8080\n")
