defaults:
  - override /noise@_global_.noise: none
  - override /model@_global_.model: vgg19_bn

name: animal10n
_target_: plc_lightning.data.datasets.animal10n.read_animal10n
val_fraction: 0.02  # of the noisy training rows
