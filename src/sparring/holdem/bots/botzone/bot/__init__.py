"""What goes into the zip. It runs on Python 3.6 with NumPy alone, so it cannot use the rest of
Sparring, and repeats what it needs in a vectorised form. Tests hold the two to the same answers."""
