"""`triton-aot compile` and `triton-aot link`: the flags, files and C names of Triton's own two tools."""
