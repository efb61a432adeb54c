# The paper's values for CIFAR-10, with batches of 128. For CIFAR-100 it has 1 and 10.
name: sop
_target_: plc_lightning.methods.sop.SparseNoiseLoss
lr_u: 10.0
lr_v: 10.0
