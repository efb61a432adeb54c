defaults:
  - override /model@_global_.model: small_cnn

name: fashion_mnist
_target_: plc_lightning.data.datasets.torchvision_sets.read_fashion_mnist
pool: ${oc.select:recipe.pool,null}  # 2 gives 14 × 14 pixels, and 4 gives 7 × 7, with no crop or flip
val_rows: ${oc.select:recipe.val_rows,null}  # the last so many training images validate: null is 5,000
