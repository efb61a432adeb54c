defaults:
  - override /module@_global_.module: coteaching_plus

name: coteaching_plus
