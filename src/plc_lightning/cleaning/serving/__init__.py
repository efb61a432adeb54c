"""`plc-clean --review`: the review page, served while the model learns."""
