"""Training the heads that turn a reader's mentions into the rows of a chronology."""
