seed: 0
out: runs
data:
  root: data
  download: true
  features: null
  encoder: null
  batch_size: 256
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
  epochs: 20
  batch_size: 256
  lr: 0.1
  weight_decay: 0.0005
  lr_rise: 0.1
  warmup_share: 0.9
  window: 5
  delta: 0.3
  delta_step: 0.1
  safe: false
  reference_epochs: 10
  sl_alpha: 0.1
  sl_beta: 1.0
  agreement_share: 0.111
  soft_weight: 3
checkpoint:
  every_n_epochs: 1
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
  - experiment=scratch_plc_plus
  - model.width=8
  - recipe.epochs=20
  - method=elr
  - out=runs
  - trainer.enable_progress_bar=false
  swept: []
optim:
  name: muon
  _target_: plc_lightning.optim.muon.Muon
  lr: 0.1
  momentum: 0.9
  weight_decay: 0.0005
  filter_lr: 0.02
  filter_decay: 0.07
  schedule:
    _target_: plc_lightning.optim.schedules.Cosine
    rise: 0.1
model:
  name: small_cnn
  _target_: plc_lightning.models.networks.small_cnn
  width: 8
loss:
  name: elr
  _target_: plc_lightning.methods.elr.EarlyLearningLoss
  weight: 3.0
  momentum: 0.7
module:
  name: classifier
  _target_: plc_lightning.training.classifier.Classifier
trainer:
  max_epochs: 20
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
  name: elr
