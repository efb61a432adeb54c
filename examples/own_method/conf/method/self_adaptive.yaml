defaults:
  - override /loss@_global_.loss: self_adaptive

name: self_adaptive
