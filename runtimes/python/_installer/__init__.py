"""Installs a function's packages into its layer, with uv or pip."""
