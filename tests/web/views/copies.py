"""The stored runs are shared, so a test changes only a copy."""

import shutil


def copied(runs, name, copy):
    return shutil.copytree(runs / name, runs / copy)
