"""Kafka, through aiokafka and Faust. Every use of their private parts is here."""
