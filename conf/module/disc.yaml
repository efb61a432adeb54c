# The paper's values for CIFAR-10, with its epochs as shares of the run.
name: disc
_target_: plc_lightning.methods.disc.Disc
warmup_epochs: ${share_of_epochs:0.1}  # 20 of 200
threshold_epochs: ${share_of_epochs:0.5}  # 100 of 200, which is a momentum of 0.99
offset: 0.5
hard_weight: 1.0
alpha: 5.0
