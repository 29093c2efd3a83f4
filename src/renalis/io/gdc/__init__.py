"""The Genomic Data Commons: its API, the cache, and TCGAbiolinks."""
