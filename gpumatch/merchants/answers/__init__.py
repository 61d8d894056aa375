"""Each merchant's id and display name, and each descriptor's answer."""
