# AdamW at the rate that suits the model: see conf/recipe/model/.
name: fine_tune
_target_: torch.optim.AdamW
lr: ${recipe.lr}
weight_decay: ${recipe.weight_decay}
schedule:
  _target_: plc_lightning.optim.schedules.Cosine
  rise: ${recipe.lr_rise}
