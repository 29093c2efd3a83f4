"""Files in, tables out."""

from renalis.io._read import read
from renalis.io._write import write_table

__all__ = ["read", "write_table"]
