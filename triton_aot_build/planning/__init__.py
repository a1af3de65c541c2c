"""From a declaration and the kernel's facts to what gets compiled. Nothing here imports Triton.

checking         signatures and configs -> algos (binding), then every choice and heuristic (instances)
specialisation   an instance -> its variants
plan, assembly   variants -> jobs -> a kernel's manifest
"""
