"""`triton-aot record`.

In the user's processes: startup/ -> recorder (sees each launch) -> describing and grids (for each new one).
With --arch, fake_jit and fake_torch (with tensor_values) stand in for the GPU there.
In ours: command -> merging (into the profile), and declarations with columns (to print).
For built libraries: runtime/recording.c -> library_notes -> library_merging.
`launch_record` passes between them.
"""
