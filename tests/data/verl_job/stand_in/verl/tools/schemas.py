from dataclasses import dataclass

from pydantic import BaseModel


class Function(BaseModel):
    name: str
    description: str
    parameters: dict = {}


class OpenAIFunctionToolSchema(BaseModel):
    type: str
    function: Function


@dataclass
class ToolResponse:
    text: str | None = None
    image: list | None = None
    video: list | None = None
