"""From documents to a graph of their events, with what is stated and what the model estimates."""
