"""The command: it parses, makes one library call and prints."""
