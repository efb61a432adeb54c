"""What a run stores: its folder, checkpoints, history and results."""
