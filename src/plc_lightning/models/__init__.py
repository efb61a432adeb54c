"""Networks and losses. No Lightning."""
