"""Access logs of proxies, whose attempts at upstream servers are calls."""
