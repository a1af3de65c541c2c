"""What `link_kernels` does when setuptools builds: the steps that CMake runs, with no build tool to order them."""
