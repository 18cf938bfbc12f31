"""Models behind `/v1/chat/completions`, and how a user names one."""
