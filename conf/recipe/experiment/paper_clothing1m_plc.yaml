# @package _global_
method:
  _target_: plc_lightning.methods.double_softmax.DoubleSoftmaxCorrection
  delta: 0.7
  delta_limit: 1.0  # the authors set none; from 1 on, every row takes its prediction
  quiet_fraction: 0  # loosen only when no row at all passes the test
