"""What the user declared, typed and validated. Nothing here imports Triton."""
