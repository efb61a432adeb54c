# The paper's values for CIFAR-10. For CIFAR-100 it has 7 and 0.9.
name: elr
_target_: plc_lightning.methods.elr.EarlyLearningLoss
weight: 3.0
momentum: 0.7
