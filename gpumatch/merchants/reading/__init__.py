"""Reading a descriptor into its parts."""
