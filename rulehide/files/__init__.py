"""Files of rulehide's own that need to know what a release would hold."""
