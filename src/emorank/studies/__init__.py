"""Listening tests: planning one, taking its answers, and reporting on them."""
