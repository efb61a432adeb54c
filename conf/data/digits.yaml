name: digits
_target_: plc_lightning.data.datasets.digits.read_digits
