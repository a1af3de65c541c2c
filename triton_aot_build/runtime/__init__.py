"""What a built library carries: the C runtime, and the Python that modules embed. It imports nothing of ours."""
