"""What GES and the order search share: scores of families, budgets, and the classes met."""
