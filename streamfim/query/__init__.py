"""Frozen, validated options, declared once for the library and the command."""
