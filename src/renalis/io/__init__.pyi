from ._read import from_summarized_experiment, read
from ._write import write, write_table
from .formats.experiment import to_summarized_experiment
from .gdc.fetch import fetch_tcga

__all__ = ["fetch_tcga", "from_summarized_experiment", "read", "to_summarized_experiment", "write", "write_table"]
