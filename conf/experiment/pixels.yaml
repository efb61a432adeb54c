# @package _global_
# The paper's CIFAR recipe at a laptop's size: from scratch, on small Fashion-MNIST images.
defaults:
  - paper_cifar10
  - override /data: fashion_mnist
  - override /noise: pmd
  - override /model: mlp_bn

data:
  rows: 3840  # 30 batches
  pool: 2
  eval_batch_size: 2500
model:
  hidden: 128
recipe:
  reference_network: mlp_bn
checkpoint:
  every_n_epochs: 60
