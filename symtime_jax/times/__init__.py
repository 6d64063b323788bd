"""Finding the times in a text, and resolving them to the calendar. It needs no model."""
