"""`--pick`: finds the best checkpoint with few episodes, and scores it on fresh ones."""
