"""Xiangqi: its rules, its game records, its engine and the engine protocols."""
