"""Association rules from itemsets."""
