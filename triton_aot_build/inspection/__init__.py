"""`triton-aot inspect`: a build's manifests as a report, which is printed as JSON or as a table."""
