"""The code that travels in a checkpoint. Files lie flat here and import each other only by relative imports."""
