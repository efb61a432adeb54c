# @package _global_
# Soft targets keep the network from learning wrong labels, so it can train longer, with less decay.
defaults:
  - scratch_standard
  - override /method: plc_plus

recipe:
  safe: false  # the paper's schedule, with no waiting or holding back
  epochs: 48
  window: 5
  warmup_share: 0.9
  soft_weight: 3
  filter_decay: 0.07
