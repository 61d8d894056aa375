"""The search for the slowest path: every feature, through every interface, on awkward inputs."""
