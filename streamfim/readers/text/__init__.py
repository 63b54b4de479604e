"""Bytes as lines and fields: decompressed, decoded, cut into blocks and split."""
