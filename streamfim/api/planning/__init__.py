"""`plan`: what a run would find and cost."""
