defaults:
  - override /module@_global_.module: promix
  - override /augment@_global_.augment: weak_strong

name: promix
