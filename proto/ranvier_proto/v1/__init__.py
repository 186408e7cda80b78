"""Messages of the `ranvier.v1` protobuf package."""
