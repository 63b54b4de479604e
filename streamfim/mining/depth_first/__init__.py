"""What the depth-first algorithms share: projecting, searching, and the families found."""
