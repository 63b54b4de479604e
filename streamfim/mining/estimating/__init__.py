"""What a run would find and cost, from trials on a sample of the baskets."""
