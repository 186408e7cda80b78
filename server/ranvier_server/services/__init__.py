"""The gRPC services: handlers that translate and delegate, for any transport to host."""
