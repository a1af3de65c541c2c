"""Errors, files, records and locations: what every other folder builds on."""
