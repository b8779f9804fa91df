"""The files of rulehide itself: instances, solutions, lists of patterns and lists of removals."""
