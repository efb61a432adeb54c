defaults:
  - override /loss@_global_.loss: gce

name: gce
