name: sl
_target_: plc_lightning.models.losses.SymmetricCrossEntropy
alpha: ${recipe.sl_alpha}
beta: ${recipe.sl_beta}
