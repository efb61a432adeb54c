"""One file for each method of training through wrong labels."""
