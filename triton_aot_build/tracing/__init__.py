"""Runs a Python launcher on fake tensors with symbolic sizes, and gives its host program as plain data.

One *run* calls the function at one *sample*, a value for each size. Whenever Python needs the value of a symbolic
expression, the sample decides it and the run notes that *decision*. Exploring then looks for samples that decide
otherwise, until every path that it can reach has been run. A path with no sample is left out, and never guessed.

`functions.trace_functions` is the way in. Only it may be imported where there is no torch.
"""
