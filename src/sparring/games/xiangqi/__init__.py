"""Xiangqi, compiled."""
