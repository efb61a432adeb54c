"""From a user's table to the inputs of a model, for cleaning, training and prediction alike."""
