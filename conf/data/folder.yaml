defaults:
  - override /noise@_global_.noise: none
  - override /model@_global_.model: small_cnn

name: folder
_target_: plc_lightning.data.datasets.folder.read_folder
path: ???  # holds one folder of images for each class, or train/, val/ and test/ that each do
size: 64  # pixels a side, as the network sees them
flip: true  # mirror half of the training images
val_fraction: 0.1  # of the training images, where there is no such folder
test_fraction: 0.1
clean: null  # the splits whose labels are right: true, or such as [val,test]
