"""One module per command, which defines it under the module's own name."""
