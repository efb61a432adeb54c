defaults:
  - override /noise@_global_.noise: none
  - override /model@_global_.model: small_cnn

name: folder
_target_: plc_lightning.data.datasets.folder.read_folder
path: ???  # holds one folder of images for each class, or train/, val/ and test/ that each do
size: 64  # pixels a side, as the network sees them
flip: null  # true mirrors half of the training images: for photos, but not for writing
# Of the training images, where there is no such folder; as for data=table.
val_fraction: ${unless_labels_are_doubted:val,0.1}
test_fraction: ${unless_labels_are_doubted:test,0.1}
clean: null  # the splits whose labels are right: true, or such as [val,test]
# More evidence, as for data=table.
label_column: null  # its name in those files
trusted: null
votes: null
probs: null
classes: null
abstain: null
encoding: null
