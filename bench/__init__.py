"""Kaon's benchmarks: `make bench ARGS=--help`."""
