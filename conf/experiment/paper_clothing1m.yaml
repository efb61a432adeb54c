# @package _global_
# The authors' code for Clothing1M. docs/method.md explains its rule, which is in conf/recipe/paper/.
defaults:
  - clothing1m_ratio
  - optional /recipe/paper: clothing1m_${method}

recipe:
  head_width: 512
data:
  subset_seed: 123
  squash: true
