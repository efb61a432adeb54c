name: digits
_target_: plc_lightning.data.digits.read_digits
