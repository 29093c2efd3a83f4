"""The staging paper's steps."""
