"""Figures from an output folder, and the forms that they are shown in."""
