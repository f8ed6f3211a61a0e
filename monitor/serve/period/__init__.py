"""The report on a period: its routes, and its forms for a terminal, a spreadsheet and a vendor."""
