"""What the algorithms share of going level by level: candidates, and the negative border."""
