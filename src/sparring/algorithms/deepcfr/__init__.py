"""Deep CFR: external-sampling traversals, advantage networks and the average policy."""
