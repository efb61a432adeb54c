# The paper's values for CIFAR-10, but for the warm-up, which is as long as PLC's.
name: dividemix
_target_: plc_lightning.methods.dividemix.DivideMix
warmup_epochs: ${share_of_epochs:${recipe.warmup_share}}
threshold: 0.5
temperature: 0.5
alpha: 4.0
unlabelled_weight: 25.0
ramp_epochs: ${share_of_epochs:0.053}  # 16 of 300
prior_weight: 1.0  # pulls towards equal classes; 0 where they are far from equal
confidence_penalty: false  # the paper sets it under asymmetric noise
