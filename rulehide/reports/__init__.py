"""Results as people read them: on a terminal, as a web page, as a plot, and in a notebook."""
