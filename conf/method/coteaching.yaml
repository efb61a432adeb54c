defaults:
  - override /module@_global_.module: coteaching

name: coteaching
