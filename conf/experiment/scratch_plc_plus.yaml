# @package _global_
defaults:
  - scratch_standard
  - override /method: plc_plus

recipe:
  warmup_share: 0.7
