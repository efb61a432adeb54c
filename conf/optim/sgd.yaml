name: sgd
_target_: torch.optim.SGD
lr: ${recipe.lr}
momentum: ${oc.select:recipe.momentum,0.9}
nesterov: ${oc.select:recipe.nesterov,true}
weight_decay: ${recipe.weight_decay}
schedule:
  _target_: plc_lightning.optim.schedules.Cosine
  rise: ${recipe.lr_rise}
