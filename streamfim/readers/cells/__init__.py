"""Single values: their text, their cleaning, and their codes."""
