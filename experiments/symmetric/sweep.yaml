# @package _global_
table:
  name: symmetric
  title: Symmetric noise, ${table.setting}
hydra:
  sweeper:
    params:
      seed: ${table.seeds}
      noise: symmetric
      noise.rate: 0.2,0.5,0.8
      method: ${table.methods}
