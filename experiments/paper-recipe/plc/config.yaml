seed: 0
out: runs
data:
  root: data
  download: true
  features: null
  encoder: null
  batch_size: 128
  workers: auto
  name: cifar10
  _target_: plc_lightning.data.datasets.torchvision_sets.read_cifar10
noise:
  seed: 0
  name: pmd_published
  _target_: plc_lightning.data.datasets.published_labels.published_pmd
  type: 1
  rate: 0.35
callbacks: {}
recipe:
  epochs: 180
  batch_size: 128
  lr: 0.01
  weight_decay: 0.0005
  lr_rise: 0.15
  warmup_share: 0.0444
  window: 5
  delta: 0.3
  delta_step: 0.1
  safe: false
  reference_epochs: 10
  sl_alpha: 0.1
  sl_beta: 1.0
  agreement_share: 0.111
  lrt_target: label
  lrt_refresh: 40
  coteaching_adam_lr: 0.001
  coteaching_double_softmax: true
checkpoint:
  every_n_epochs: 5
  grace_seconds: 20
speed:
  channels_last: true
  fused: true
  compile: auto
table:
  name: null
  tier: null
  title: null
  tune: null
  arguments:
  - experiment=paper_cifar10
  - model=small_cnn
  - model.width=8
  - method=plc
  - out=runs
  - trainer.enable_progress_bar=false
  swept: []
optim:
  name: sgd_steps
  _target_: torch.optim.SGD
  lr: 0.01
  momentum: 0.9
  nesterov: true
  weight_decay: 0.0005
  schedule:
    _target_: plc_lightning.optim.schedules.Steps
    milestones:
    - 40
    - 80
    gamma: 0.5
model:
  name: small_cnn
  _target_: plc_lightning.models.networks.small_cnn
  width: 8
loss:
  name: cross_entropy
  _target_: plc_lightning.models.losses.CrossEntropy
module:
  name: classifier
  _target_: plc_lightning.training.classifier.Classifier
trainer:
  max_epochs: 180
  accelerator: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: auto
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  enable_progress_bar: false
logger:
  name: csv
method:
  name: plc
  _target_: plc_lightning.training.correction.LabelCorrection
  warmup_epochs: 8
  rule: ratio
  delta: 0.3
  delta_step: 0.1
  delta_limit: null
  loosen: quiet
  quiet_fraction: 0.001
  window: 5
  window_top_k: auto
  predictions: train
  safe: false
