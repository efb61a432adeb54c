# @package _global_
# PLC+ on a weak and a strong view, with averaged weights.
defaults:
  - plc_plus@method
  - override /augment@_global_.augment: weak_strong

method:
  name: plc_plus_plus
averaged_epochs: 10
