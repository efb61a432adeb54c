name: sgd_steps
_target_: torch.optim.SGD
lr: ${recipe.lr}
momentum: ${oc.select:recipe.momentum,0.9}
nesterov: ${oc.select:recipe.nesterov,true}
weight_decay: ${recipe.weight_decay}
schedule:
  _target_: plc_lightning.optim.schedules.Steps
  milestones: ${oc.select:recipe.milestones,[40,80]}
  gamma: ${oc.select:recipe.gamma,0.5}
