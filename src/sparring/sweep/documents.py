"""The former home of `read_object`, from which the web page imports it."""

from sparring.llm.json_files import read_object

__all__ = ["read_object"]
