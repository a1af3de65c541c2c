"""The variants that a convolution or a pooling needs beyond those of other kernels.

Such a kernel divides a flat index into the rows and columns of an image. A thread that moves single elements does that
for dozens of pixels and runs out of registers, which the widths of its accesses do not show.
"""

from collections.abc import Collection, Sequence

from ...spec.hints import Assumptions
from .accesses import Tile, Traffic, bounds_of, needs_of
from .likely_calls import Call


def convolution_variants(
    traffic: Traffic, layouts: Sequence[Call], aligned: Assumptions, on_odd_sizes: Assumptions, sizes: Collection[str]
) -> list[Assumptions]:
    """`aligned` holds on round sizes. `sizes` are the arguments that mask an access or divide an index."""
    images = [tile for tile in traffic.tiles if tile.along_pixels]
    if not images:
        return []
    found = []
    # Channels first: an image's width is seldom round, so nothing is wide, but the counts of channels are.
    channels = {
        name
        for tile in traffic.tiles
        for axis, name in tile.long_bounds
        if tile.along_pixels is None or axis != tile.along_pixels.axis
    }
    if units := _likeliest(layouts, images, along_pixels=True):
        found += [each | _round(channels, aligned) for each in (needs_of(images, units), on_odd_sizes)]
    # Channels last: a network's first layer reads three channels, and writes a round number of them.
    units = _likeliest(layouts, images, along_pixels=False)
    if units and traffic.has_products:
        depth = bounds_of(traffic.main_tiles, units)
        known = {name: value for name, value in aligned.items() if name not in depth} | units
        needed, pixels = needs_of(traffic.tiles, known), dict.fromkeys(sorted(set(sizes) - channels - depth), 16)
        found += [needed, needed | pixels]
    return found


def _likeliest(layouts: Sequence[Call], images: Sequence[Tile], along_pixels: bool) -> Assumptions | None:
    """The first layout in which every image is contiguous along its pixels, or else along its channels."""
    for _, units in layouts:
        if all((way := tile.direction(units)) and (way == tile.along_pixels) == along_pixels for tile in images):
            return units
    return None


def _round(names: Collection[str], aligned: Assumptions) -> Assumptions:
    return {name: value for name, value in aligned.items() if name in names}
