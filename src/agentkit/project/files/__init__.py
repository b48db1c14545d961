"""Where a project is, which of its files a run may use, and reading and writing them."""
