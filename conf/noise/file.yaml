name: file
_target_: plc_lightning.noise.file.file_noise
path: ???  # .npy, or .pt
key: null  # which label set of a .pt file
