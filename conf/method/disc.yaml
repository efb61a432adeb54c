defaults:
  - override /module@_global_.module: disc
  - override /augment@_global_.augment: weak_strong

name: disc
