"""The processes and topics of the `kafka` case."""
