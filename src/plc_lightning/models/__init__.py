"""Networks, losses and frozen encoders. Pure torch."""
