"""A reward in verl's form: 1 if the reply's first line holds the answer as a whole word."""

import re


def compute_score(data_source, solution_str, ground_truth, extra_info):
    first_line = solution_str.strip().partition("\n")[0]
    return float(ground_truth in re.findall(r"\w+", first_line))
