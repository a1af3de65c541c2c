"""Loading kernels, planning their variants and compiling them."""
