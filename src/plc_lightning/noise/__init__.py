"""Ways to make labels wrong on purpose. Pure torch."""
