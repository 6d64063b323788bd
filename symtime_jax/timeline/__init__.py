"""From a plain story to one consistent picture of what happened when."""
