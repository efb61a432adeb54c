# @package _global_
# Chosen on validation, with seed 100.
module:
  threshold: 0.9
