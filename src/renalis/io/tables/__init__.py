"""Files to rows and columns, whatever they mean."""
