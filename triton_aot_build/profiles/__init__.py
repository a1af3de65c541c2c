"""`triton-aot record`.

In the user's processes: startup/ -> recorder (sees each launch) -> describing and grids (for each new one).
In ours: command -> merging (into the profile), and declarations with columns (to print).
`launch_record` passes between them.
"""
