# @package _global_
# Used with experiment=pixels, which holds the recipe. Each seed has its own draw of noise.
defaults:
  - every_method

noise:
  seed: ${seed}
table:
  tier: pixels
  setting: from scratch on small Fashion-MNIST images (not the paper's data)
  seeds: 0,1,2
  label_source: ""
  decays: 5e-4,0.005,0.02,0.05,0.1,0.2
