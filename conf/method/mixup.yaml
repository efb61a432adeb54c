# With label correction: method=plc augment=mixup
name: mixup
_target_: plc_lightning.methods.mixup.Mixup
alpha: 8.0  # one of the paper's values for wrong labels; for clean CIFAR-10 it has 1
