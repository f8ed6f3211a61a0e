"""`trustmon evaluate alerts`: recall, delay and false alerts, beside the rules that people use."""
