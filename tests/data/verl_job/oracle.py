"""oracle.py CONFIG CHECKPOINT URL RESULT: validates with verl's own classes."""

import asyncio
import json
import sys
import urllib.request
from pathlib import Path

import numpy as np
import torch
from omegaconf import OmegaConf
from transformers import AutoTokenizer
from verl import DataProto
from verl.experimental.agent_loop.agent_loop import DictConfigWrap, ToolListWrap
from verl.experimental.agent_loop.single_turn_agent_loop import SingleTurnAgentLoop
from verl.experimental.agent_loop.tool_agent_loop import ToolAgentLoop
from verl.tools.tool_registry import load_all_tools
from verl.trainer.ppo.metric_utils import process_validation_metrics
from verl.trainer.ppo.reward import load_reward_manager
from verl.utils.dataset.rl_dataset import RLHFDataset
from verl.workers.rollout.replica import TokenOutput

LOOPS = {"single_turn_agent": SingleTurnAgentLoop, "tool_agent": ToolAgentLoop}


class Server:
    """In place of verl's client of vLLM, with the limit of tokens that it sets."""

    def __init__(self, url, rollout):
        self.url, self.rollout = url, rollout

    async def generate(self, prompt_ids, **_):
        room = self.rollout.prompt_length + self.rollout.response_length - len(prompt_ids)
        body = {"model": "model", "prompt": prompt_ids, "return_token_ids": True}
        body["max_tokens"] = min(self.rollout.response_length, room)
        with urllib.request.urlopen(f"{self.url}/completions", json.dumps(body).encode()) as reply:
            return TokenOutput(token_ids=json.load(reply)["choices"][0]["token_ids"])


def for_reward(row, output):
    tensors = {
        "responses": torch.tensor([output.response_ids]),
        "attention_mask": torch.ones(1, len(output.prompt_ids) + len(output.response_ids)).long(),
    }
    others = {key: row[key] for key in ("data_source", "reward_model", "extra_info")}
    others |= {"__num_turns__": output.num_turns, "tool_extra_fields": output.extra_fields}
    arrays = {key: np.array([value], dtype=object) for key, value in others.items()}
    return DataProto.from_dict(tensors, arrays)


async def validate(config, checkpoint, url):
    rollout, tokenizer = config.actor_rollout_ref.rollout, AutoTokenizer.from_pretrained(checkpoint)
    turns = rollout.multi_turn
    tools = load_all_tools(turns.tool_config_path, turns.function_tool_path)
    manager, episodes = load_reward_manager(config, tokenizer), []
    dataset = RLHFDataset(config.data.val_files, tokenizer, config.data)
    for row in (dataset[number] for number in range(len(dataset))):
        loop = LOOPS[row.get("agent_name", rollout.agent.default_agent_loop)](
            trainer_config=DictConfigWrap(config),
            server_manager=Server(url, rollout),
            tokenizer=tokenizer,
            processor=None,
            hf_model_type=json.loads((checkpoint / "config.json").read_text())["model_type"],
            dataset_cls=RLHFDataset,
            data_config=DictConfigWrap(config.data),
            tools=ToolListWrap(tools),
        )
        output = await loop.run({}, **row)
        reward = await manager.run_single(for_reward(row, output))
        episode = output.model_dump(include={"prompt_ids", "response_ids", "response_mask"})
        episodes.append(episode | {"source": row["data_source"], **reward["reward_extra_info"]})
    sources, acc = ([episode[key] for episode in episodes] for key in ("source", "acc"))
    metrics = process_validation_metrics(sources, [*map(str, range(len(acc)))], {"acc": acc})
    means = {source: found["acc"]["mean@1"] for source, found in metrics.items()}
    return {"episodes": episodes, "means": means}


if __name__ == "__main__":
    file, checkpoint, url, result = sys.argv[1:]
    found = asyncio.run(validate(OmegaConf.load(file), Path(checkpoint), url))
    Path(result).write_text(json.dumps(found, default=float))
