"""Whether a signature names a business without shops, a chain, or a single shop."""
