"""What every other package stands on: arrays, compiled kernels and the interfaces."""
