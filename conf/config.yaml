# A later entry may override an earlier one: a data set picks its noise and model, a method its loss and module.
defaults:
  - _self_
  - noise: pmd
  - optim: sgd
  - loss: cross_entropy
  - module: classifier
  - model: mlp
  - augment: null  # the data set's own crop and flip
  - trainer: default
  - logger: csv
  - data: digits
  - method: plc
  - optional recipe/model: ${model}
  - optional recipe/data: ${data}
  - optional recipe/pair: ${data}_${model}
  - experiment: null
  - optional recipe/experiment: ${experiment}_${method}
  - override hydra/job_logging: none

seed: 0
out: runs
# Score a network of a cleaning folder on its audit, which takes four more trainings. auto: if that is quick.
score: auto
# Such as 5: validate, test and predict with a running mean of the weights over about so many epochs.
averaged_epochs: null
# true adds the test accuracy to metrics.csv, and its mean over the last ten epochs to the result.
test_each_epoch: null

data:
  root: ${oc.env:PLC_DATA,data}
  download: true  # fetch public data sets and label files that data.root lacks
  features: null  # a .npy file to train on in place of the images
  encoder: null  # or a frozen encoder that computes such features, such as facebook/dinov2-small
  rows: null  # train on only the first so many rows
  imbalance: null  # such as 100: a long tail, in which the first class has so many times the rows of the last
  batch_size: ${recipe.batch_size}  # of all ranks together
  eval_batch_size: null  # for validation, testing and prediction passes; by default as batch_size
  workers: auto  # for images that stream from disk

noise:
  seed: 0  # its own, so that every method and training seed sees the same labels
  validation: null  # true gives the validation split the same kind of noise

# Further Lightning callbacks, by name: +callbacks.NAME._target_=...
callbacks: {}

# Defaults that depend on the data and the model: see conf/recipe/. Other groups read them from here.
recipe:
  epochs: 30
  batch_size: auto
  lr: 0.02
  weight_decay: 5e-4
  lr_rise: 0.0
  warmup_share: 0.2
  window: 5
  delta: 0.3
  delta_step: 0.1
  safe: true  # correct only once the network is ready; false is the paper's schedule
  reference_epochs: 10
  sl_alpha: 0.1
  sl_beta: 1.0
  agreement_share: 0.111

checkpoint:
  every_n_epochs: 1
  grace_seconds: 20  # after SIGTERM, for the epoch under way to end and be saved

speed:
  channels_last: true
  fused: true
  compile: auto

# Read by plc-table.
table:
  name: null
  tier: null
  title: null
  tune: null  # further keys to choose on validation, such as [model]; see docs/reporting.md

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}/.sweeps/sweep-${now:%Y%m%d-%H%M%S}
  help:
    app_name: plc-train
    header: |
      plc-train: train a classifier through wrong labels, and correct them.

        plc-train                                  PLC on digits with 35% Type-I PMD noise
        plc-train data=cifar10 method.delta=0.5    pick from a group, or set a key
        plc-train -m method=standard,plc seed=0,1  a sweep; then: plc-table runs
    template: |
      ${hydra.help.header}
      Groups (group=option):
      $APP_CONFIG_GROUPS
      Keys (key=value):
      $CONFIG
      --hydra-help lists Hydra's own flags.
