"""The cluster: Kafka in, Faust agents that decode and learn, Redis, and the front."""
