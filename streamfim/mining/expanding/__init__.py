"""All the frequent itemsets from the closed ones."""
