"""Tissue of origin from networks that are trained on simulated biopsies."""
