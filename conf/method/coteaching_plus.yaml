defaults:
  - override /module: coteaching_plus

name: coteaching_plus
