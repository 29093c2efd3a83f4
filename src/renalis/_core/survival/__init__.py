"""Time to event: the Cox model, gene scores for it, and the measures by which it is scored."""
