# @package _global_
# Used with experiment=paper_<data set>, which holds the published recipe.
defaults:
  - every_method

table:
  tier: paper
  setting: the paper's recipe
  seeds: 0,1,2
  label_source: _published
