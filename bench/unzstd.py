"""Decodes a zstd file with libzstd, and throws the text away."""

import sys

import pyarrow as pa

with pa.CompressedInputStream(pa.memory_map(sys.argv[1]), "zstd") as stream:
    buffer = bytearray(1 << 20)
    while stream.readinto(buffer):
        pass
