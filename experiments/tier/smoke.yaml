# @package _global_
# Shows that every cell runs. Its figures mean little.
defaults:
  - every_method

recipe:
  epochs: 8
table:
  tier: smoke
  setting: smoke test on digits
  seeds: "0"
  label_source: ""
