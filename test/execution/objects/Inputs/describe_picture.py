"""Prints the size of a PNG file with three bytes to a pixel, and the hue of each patch that is given as COLUMN,ROW."""
import pathlib
import struct
import sys
import zlib

data = pathlib.Path(sys.argv[1]).read_bytes()
width, height = struct.unpack_from(">II", data, data.index(b"IHDR") + 4)
pixels = zlib.decompressobj().decompress(data[data.index(b"IDAT") + 4:])
pitch = 1 + 3 * width
assert len(pixels) == pitch * height
print(f"{width} by {height}")
for patch in sys.argv[2:]:
    left, top = map(int, patch.split(","))
    starts = [row * pitch + 1 + 3 * column for row in (top, top + 1) for column in (left, left + 1)]
    light = {name: sum(pixels[start + k] for start in starts) for k, name in enumerate(["red", "green", "blue"])}
    print(f"{patch}: {' > '.join(sorted(light, key=light.get, reverse=True))}")
