"""The five papers' experiments, with the live engine as a row in each."""
