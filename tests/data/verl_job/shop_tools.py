"""A tool in verl's form. An item's name can make it misbehave."""

import ctypes
import re
import urllib.request
import uuid

from verl.tools.base_tool import BaseTool
from verl.tools.schemas import ToolResponse


class Price(BaseTool):
    def __init__(self, config, tool_schema):
        super().__init__(config, tool_schema)
        self.prices = {}

    async def create(self, instance_id=None, create_kwargs=None):
        instance_id = uuid.uuid4().hex
        self.prices[instance_id] = create_kwargs["price"]
        return instance_id, ToolResponse()

    async def execute(self, instance_id, parameters, agent_data):
        item = parameters["item"]
        calls = agent_data.extra_fields["calls"] = agent_data.extra_fields.get("calls", 0) + 1
        if item == "crash":
            ctypes.string_at(0)
        if item == "hang":
            re.match("(a+)+$", "a" * 60 + "b")
        if item.startswith("http://"):
            item = urllib.request.urlopen(item).read().decode()
        text = f"{item} costs {self.prices[instance_id]} {self.config['unit']} (call {calls})"
        return ToolResponse(text=text), 0.25, {}

    async def release(self, instance_id):
        del self.prices[instance_id]
