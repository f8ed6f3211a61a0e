"""Matrix factorization with reputation and location (LRMF), and the models it extends."""
