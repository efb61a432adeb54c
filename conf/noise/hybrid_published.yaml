defaults:
  - pmd_published

name: hybrid_published
extra:
  kind: uniform  # or asymmetric
  rate: 0.3
