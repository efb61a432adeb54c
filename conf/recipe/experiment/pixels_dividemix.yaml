# @package _global_
# Chosen on validation, with seed 100.
module:
  unlabelled_weight: 0.0
