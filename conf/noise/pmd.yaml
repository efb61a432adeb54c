name: pmd
_target_: plc_lightning.noise.pmd.pmd_noise
type: 1  # 1, 2 or 3
rate: 0.35
scaling: released  # or paper
redraw: false  # draw the true labels anew from the reference network first
reference:
  network: ${oc.select:recipe.reference_network,auto}  # auto is small_cnn on images, else mlp
  epochs: ${recipe.reference_epochs}
  lr: 0.05
  schedule: cosine
  training_pass: null  # true takes its predictions from the last epoch's augmented batches
