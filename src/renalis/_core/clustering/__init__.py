"""Hierarchical clustering with multiscale bootstrap support."""
