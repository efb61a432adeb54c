defaults:
  - override /model@_global_.model: small_cnn

name: fashion_mnist
_target_: plc_lightning.data.datasets.torchvision_sets.read_fashion_mnist
pool: null  # 2 gives 14 × 14 pixels, and 4 gives 7 × 7, with no crop or flip
