# For convolutional networks. On any other it is sgd.
name: muon
_target_: plc_lightning.optim.muon.Muon
lr: ${recipe.lr}
momentum: 0.9
weight_decay: ${recipe.weight_decay}
filter_lr: 0.02  # these two in place of lr and weight_decay, for every convolution but the first
filter_decay: ${oc.select:recipe.filter_decay,0.2}
schedule:
  _target_: plc_lightning.optim.schedules.Cosine
  rise: ${recipe.lr_rise}
