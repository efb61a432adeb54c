# @package _global_
# Chosen on validation, with seed 100.
module:
  threshold_epochs: ${share_of_epochs:0.1}
  hard_weight: 0.2
