"""The staging paper's small networks."""
