defaults:
  - override /model@_global_.model: small_cnn

name: fashion_mnist
_target_: plc_lightning.data.datasets.torchvision_sets.read_fashion_mnist
