name: fine_tuner
_target_: plc_lightning.training.fine_tuner.FineTuner
head_lr: 2e-3
holds_out: false  # without checks, leave a tenth of the rows out, to compare with another run
