"""Tables, figures and the wandb dashboard."""
