# @package _global_
table:
  name: pmd
  title: PMD noise, ${table.setting}
hydra:
  sweeper:
    params:
      seed: ${table.seeds}
      noise: pmd${table.label_source}
      noise.type: 1,2,3
      noise.rate: 0.35,0.7
      method: ${table.methods}
