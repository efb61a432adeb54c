defaults:
  - override /noise@_global_.noise: none
  - override /model@_global_.model: resnet50

name: food101n
_target_: plc_lightning.data.datasets.food101n.read_food101n
