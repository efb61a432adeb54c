# With label correction: method=plc loss=elr
defaults:
  - override /loss@_global_.loss: elr

name: elr
