"""The HTTP server, export, and engines outside this process."""
