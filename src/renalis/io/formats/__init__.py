"""Tables, folders and R objects to expression matrices."""
