"""The table of docs/performance.md: each path against its baseline, in one run. See `python -m benchmarks.speed -h`."""
