# Shows what a method's own file sets, with nothing under or over it.
defaults:
  - noise: null
  - optim: null
  - loss: null
  - module: null
  - model: null
  - augment: null
  - trainer: null
  - logger: null
  - data: null
  - method: null
  - _self_
