"""The Python half of the CMake package. CMake hands over its calls' arguments unparsed."""
