# @package _global_
# The authors' code for Clothing1M. docs/method.md explains its rule, which is in conf/recipe/experiment/.
defaults:
  - clothing1m_ratio

recipe:
  head_width: 512
data:
  subset_seed: 123
  squash: true
