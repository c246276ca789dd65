title: Every interface and trainer beside its peer
section: Speed
method: >-
  Each time is the median of interleaved rounds after one of warm-up. The ratio is above 1 where this library is the
  faster, and has its least and its greatest in brackets. The limit is the time to read the backbone's weights once for
  each step, or to do its matrix products, at the rates that the same run measures for the machine. A model as small as
  the bundled ones spends most of its time in Python, far from either.
commands: [python -m benchmarks.speed]
