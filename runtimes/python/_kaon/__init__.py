"""Kaon's Python runtime: docs/runtime-contract.md says what it does.

It starts for every sandbox, so at the top of a module that main.py imports, import only what is
built in or written in C. The rest of the standard library is for modules that load when needed.
"""
