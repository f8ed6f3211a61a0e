"""Access logs and load tests' results, read in columns as their formats are declared."""
