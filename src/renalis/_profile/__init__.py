"""The ready models: how they are built, and all of them in a row."""
