"""What renalis reads from an AnnData: values, units, patients and labels."""
