"""`/metrics`: what each series means, which ones fit the budget, and their values."""
