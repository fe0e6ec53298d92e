"""The sampler: tempered chains over DAGs, which move by way of orders."""
