"""Errors, messages, threads and safe writes, for every layer."""
