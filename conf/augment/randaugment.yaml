# After the data set's own crop and flip.
name: randaugment
_target_: plc_lightning.data.views.RandAugment
num_ops: 2
magnitude: 9  # 0 to 30
group_size: 8  # so many images share one draw of operations
