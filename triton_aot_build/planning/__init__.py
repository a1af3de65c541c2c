"""From a declaration and the kernel's facts to what gets compiled. Nothing here imports Triton.

checking         signatures and configs -> algos (binding), then every choice and heuristic (instances)
specialisation   an instance -> its variants
plan, assembly   variants -> jobs -> a kernel's manifest
profile, pruning a profile's calls -> the instances and variants that are kept
functions        a traced function -> its interface, and its private kernels, which then go the same way
serving          the same for the kernels that only a profile names
"""
