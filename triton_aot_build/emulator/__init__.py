"""Runs a built program with no GPU: a stand-in driver in C, and Triton's interpreter behind it."""
