"""The sparse network for CPUs and the ResNet for GPUs."""
