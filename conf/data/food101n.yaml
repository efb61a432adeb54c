defaults:
  - override /noise: none
  - override /model: resnet50

name: food101n
_target_: plc_lightning.data.food101n.read_food101n
