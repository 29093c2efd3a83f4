"""The origin paper's steps."""
