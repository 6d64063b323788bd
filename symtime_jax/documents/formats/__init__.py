"""One module a format. Each turns the bytes of a file into a `Document`."""
