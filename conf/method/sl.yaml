defaults:
  - override /loss: sl

name: sl
