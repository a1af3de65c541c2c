"""From a declaration and the kernel's facts to what gets compiled. Nothing here imports Triton.

outline     signatures and configs -> algos (binding), then every choice and heuristic (instances)
ladder      an instance -> its variants
plan        variants -> jobs -> a kernel's manifest
"""
