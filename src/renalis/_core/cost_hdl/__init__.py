"""COST-HDL's autoencoder and classifier."""
