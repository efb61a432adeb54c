# @package _global_
defaults:
  - every_method

checkpoint:
  every_n_epochs: 20
table:
  tier: digits
  setting: on scikit-learn's digits (not the paper's data)
  seeds: 0,1,2
  label_source: ""
