"""What a built library carries with it: the C runtime, and the Python of `serving`. It imports nothing of ours."""
