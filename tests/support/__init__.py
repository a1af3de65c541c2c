"""What the tests and benchmarks share: building projects, and calling their libraries."""
