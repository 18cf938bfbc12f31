"""`sparring engine`: UCCI, and UCI with the same ranks 0 to 9."""
