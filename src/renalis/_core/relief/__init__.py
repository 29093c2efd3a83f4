"""ReliefF, ReliefFk and the forests that they guide."""
