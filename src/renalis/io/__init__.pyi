from ._experiment import from_summarized_experiment, to_summarized_experiment
from ._fetch import fetch_tcga
from ._read import read
from ._write import write, write_table

__all__ = ["fetch_tcga", "from_summarized_experiment", "read", "to_summarized_experiment", "write", "write_table"]
