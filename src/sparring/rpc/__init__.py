"""gRPC: one server factory, one channel factory, and the predictor that calls inference."""
