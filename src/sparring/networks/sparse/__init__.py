"""The sparse network: table look-ups and two small layers, fast on a CPU."""
