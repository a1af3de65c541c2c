"""The front ends: each turns its own input into a library spec."""
