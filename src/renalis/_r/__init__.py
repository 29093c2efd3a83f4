"""The real R packages, through rpy2 and the scripts of r_shims/bridge."""
