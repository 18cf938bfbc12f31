"""The inference service: the newest weights, behind Predict and Analyze."""
