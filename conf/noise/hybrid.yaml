defaults:
  - pmd

name: hybrid
extra:
  kind: uniform  # or asymmetric
  rate: 0.3
