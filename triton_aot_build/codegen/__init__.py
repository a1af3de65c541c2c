"""From a manifest to C. Nothing here imports Triton."""
