"""The release, which the package's metadata and its CMake config also read from here."""

VERSION = "0.2.0"
