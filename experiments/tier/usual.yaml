# @package _global_
# Used with experiment=usual. Each seed has its own draw of noise.
defaults:
  - every_method

noise:
  seed: ${seed}
table:
  tier: usual
  setting: all 50,000 rows, from scratch
  seeds: 0,1,2
  label_source: ""
