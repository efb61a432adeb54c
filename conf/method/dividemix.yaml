# With label correction: method=plc module=dividemix
defaults:
  - override /module@_global_.module: dividemix

name: dividemix
