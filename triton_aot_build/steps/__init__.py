"""The steps that every front end runs, each on a library's folder.

configure   checks the declarations, and writes what needs no compiler
load        imports the kernels' files, unless nothing that they read has changed
compile     does compile jobs beside any number of other processes; it only saves time
generate    does what jobs remain, then writes the manifest, the images and the C

`cached_configure` and `cached_outputs` let a new folder take the first and the last from the shared cache.
"""
