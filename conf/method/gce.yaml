defaults:
  - override /loss: gce

name: gce
