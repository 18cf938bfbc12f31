def build_env() -> None:
    """This task begins with an empty workspace."""
