"""Where compile jobs run and their results are kept: worker processes, the store, the cache and clusters."""
