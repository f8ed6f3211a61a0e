"""Play recorded or simulated calls into the engine, a server, Kafka or a file."""
