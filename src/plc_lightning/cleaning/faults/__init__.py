"""A data set's faults other than one wrong label. docs/faults.md explains each. NumPy in and out."""
