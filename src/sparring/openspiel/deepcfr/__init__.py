"""Deep CFR in OpenSpiel's games."""
