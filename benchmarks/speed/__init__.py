"""Every interface and trainer beside its peer and the machine's limit. See `python -m benchmarks.speed -h`."""
