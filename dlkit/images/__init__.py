"""Images as arrays: patches out and back, and the bundled data sets."""
