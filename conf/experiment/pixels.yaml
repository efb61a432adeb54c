# @package _global_
# The paper's CIFAR recipe at a laptop's size: from scratch, on small Fashion-MNIST images.
defaults:
  - paper_cifar10
  - override /data: fashion_mnist
  - override /noise: pmd
  - override /model: mlp_bn

data:
  rows: 3840  # 30 batches
  eval_batch_size: 2500
recipe:
  hidden: 128
  pool: 2
  reference_network: mlp_bn
checkpoint:
  every_n_epochs: 60
