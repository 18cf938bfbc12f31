"""Its `acc` depends on the observations and on all that the loop leaves in `extra_info`."""


async def compute_score(data_source, solution_str, ground_truth, extra_info, bonus=0):
    is_right = solution_str.endswith(ground_truth) and f"costs {ground_truth}" in solution_str
    effort = extra_info["num_turns"] + sum(extra_info["tool_rewards"]) + extra_info.get("calls", 0)
    return {"score": -1, "acc": is_right + effort / 100 + bonus}
