defaults:
  - override /model@_global_.model: small_cnn

name: cifar100
_target_: plc_lightning.data.datasets.torchvision_sets.read_cifar100
val_rows: ${oc.select:recipe.val_rows,null}  # the last so many training images validate: null is 5,000
