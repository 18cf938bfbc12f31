"""Child processes: started, supervised, and never left behind."""
