name: sgd
_target_: torch.optim.SGD
lr: ${recipe.lr}
momentum: 0.9
nesterov: true
weight_decay: ${recipe.weight_decay}
schedule:
  _target_: plc_lightning.optim.schedules.Cosine
  rise: ${recipe.lr_rise}
