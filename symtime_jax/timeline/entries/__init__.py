"""From the mentions of events to the rows of a chronology."""
