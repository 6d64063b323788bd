"""From statements and estimates to one order of events, with their dates."""
