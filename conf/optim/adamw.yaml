name: adamw
_target_: torch.optim.AdamW
lr: 1e-3
weight_decay: 0.05
schedule:
  _target_: plc_lightning.optim.schedules.Cosine
  rise: ${recipe.lr_rise}
