"""What the first rows show a file to be, and the options to offer where they do not."""
