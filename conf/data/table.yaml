# Your own table, in any format that plc-clean reads. See docs/data.md.
defaults:
  - override /noise@_global_.noise: none

name: table
_target_: plc_lightning.data.datasets.table.read_table_data
path: ???  # or a folder that plc-clean wrote
label_column: label
image_column: null  # one name or a list; null guesses
text_column: null  # likewise
ignore_columns: []
keep_columns: null  # features, even if they seem to give the label away
encoding: utf-8
sheet: null  # of a workbook
split_column: null  # holds train, val or test; null guesses, and false says that there is none
group_column: null  # such as a patient, whose rows stay in one split; null guesses, and false says none
val_path: null  # or give a split as a file of its own
test_path: null
# Of the training rows, where you give no such split. It is 0 for a cleaning folder, and with checks or votes
# unless the split is declared right: wrong labels would favour the model that learnt their errors.
val_fraction: ${unless_labels_are_doubted:val,0.1}
test_fraction: ${unless_labels_are_doubted:test,0.1}
trusted: null  # checked labels, as for plc-clean --trusted
votes: null  # annotators' labels, as for --votes
probs: null  # your model's out-of-fold probabilities, as for --probs
classes: null  # words for the classes, as for --classes
annotator_column: null  # annotators' columns, or the one that says who voted; null guesses, and false says none
abstain: null  # the vote or label that stands for none, as for --abstain
tag_separator: null  # as for --tag-separator
true_label_column: null  # whole or partly filled; the corrected labels are scored against it
score_on_true_labels: null  # [val,test]: score these splits on that column, not on label_column
clean: null  # the splits whose labels are right: true, or such as [val,test]
# Set data.encoder or data.features; these two only hand them to the reader.
_encoder: ${.encoder}
_features: ${.features}
