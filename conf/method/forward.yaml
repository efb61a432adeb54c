defaults:
  - override /module@_global_.module: forward

name: forward
