# With label correction: method=plc loss=sop
defaults:
  - override /loss@_global_.loss: sop

name: sop
