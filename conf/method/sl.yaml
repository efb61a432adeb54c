defaults:
  - override /loss@_global_.loss: sl

name: sl
