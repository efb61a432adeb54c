# @package _global_
# Each member holds out rows of its own, so a validation split is drawn only if its labels are declared right.
data:
  val_fraction: ${unless_labels_are_doubted:val,0.1,true}
