name: sgd_steps
_target_: torch.optim.SGD
lr: ${recipe.lr}
momentum: 0.9
nesterov: true
weight_decay: ${recipe.weight_decay}
schedule:
  _target_: plc_lightning.optim.schedules.Steps
  milestones: [40, 80]
  gamma: 0.5
