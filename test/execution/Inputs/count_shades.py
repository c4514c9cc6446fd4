"""Checks the chunks of a PNG file with one byte to a pixel, and describes the picture."""
import pathlib
import struct
import sys
import zlib

rest = pathlib.Path(sys.argv[1]).read_bytes().removeprefix(b"\x89PNG\r\n\x1a\n")
chunks = {}
while rest:
    end = 8 + int.from_bytes(rest[:4], "big")
    assert zlib.crc32(rest[4:end]) == int.from_bytes(rest[end:end + 4], "big")
    chunks[rest[4:8]], rest = rest[8:end], rest[end + 4:]
width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
pixels = zlib.decompress(chunks[b"IDAT"])
assert len(pixels) == (width + 1) * height
print(f"{width} by {height}, with {len(set(pixels))} shades")
