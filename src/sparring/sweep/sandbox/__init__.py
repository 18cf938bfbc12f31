"""Isolates builders, tools and verifiers, with bubblewrap or with Landlock and seccomp.

This file imports nothing, because `landlock_reaper` is imported afresh for every command.
"""
