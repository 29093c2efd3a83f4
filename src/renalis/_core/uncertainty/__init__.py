"""Calibration, conformal sets, out-of-distribution checks and metrics."""
