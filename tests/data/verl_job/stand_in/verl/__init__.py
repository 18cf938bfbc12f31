"""Stands in for verl, whose tools need only these classes. The oracle test has the real one."""
