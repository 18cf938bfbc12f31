"""What the services do while a run trains."""
