"""The servers that triggers are tested against, one module for each type."""
