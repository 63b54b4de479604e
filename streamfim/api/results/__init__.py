"""What the calls return, and comparing that with an earlier result."""
