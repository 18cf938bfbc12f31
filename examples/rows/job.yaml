# The few keys of a verl job's saved settings that these rows need.
data:
  val_files: examples/rows/questions.jsonl
  max_prompt_length: 128
  max_response_length: 24
reward:
  custom_reward_function:
    path: examples/rows/reward.py
    name: compute_score
