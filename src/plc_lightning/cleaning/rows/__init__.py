"""What is known of the rows that were cleaned, and what becomes of their labels."""
