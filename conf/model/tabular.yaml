# For a table's numbers and categories, and for frozen features. It chooses its epoch without a clean split.
defaults:
  - override /optim@_global_.optim: fine_tune
  - override /module@_global_.module: committee

name: tabular
_target_: plc_lightning.models.tabular.TabularNetwork
members: 5
hidden: 128
bins: 16  # for each number
dropout: 0.2
