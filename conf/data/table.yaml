# Your own CSV, TSV or Parquet file, read as plc-clean reads it.
defaults:
  - override /noise@_global_.noise: none

name: table
_target_: plc_lightning.data.datasets.table.read_table_data
path: ???
label_column: label
image_column: null  # guessed
text_column: null  # guessed
ignore_columns: []
encoding: utf-8
val_fraction: 0.1
test_fraction: 0.1
# Set data.encoder or data.features; these two only hand them to the reader.
_encoder: ${.encoder}
_features: ${.features}
