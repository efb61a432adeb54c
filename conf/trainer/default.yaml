# Other arguments of lightning.Trainer can be added, as in +trainer.gradient_clip_val=1. plc-train keeps five
# for itself: callbacks, plugins, logger, enable_model_summary and num_sanity_val_steps.
max_epochs: ${recipe.epochs}
accelerator: auto
devices: 1
num_nodes: 1
strategy: auto
precision: auto  # mixed for convolutional networks, where the hardware gains from it
limit_train_batches: null
limit_val_batches: null
limit_test_batches: null
enable_progress_bar: true
