"""Clinical tables and sample sheets to the labels of samples."""
