name: radam
_target_: torch.optim.RAdam
lr: 1e-3
weight_decay: 5e-4
schedule:
  _target_: plc_lightning.optim.schedules.Steps
  milestones: [60, 120]
  gamma: 0.5
