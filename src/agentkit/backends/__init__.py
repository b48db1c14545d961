"""Where a front end's runs live: in this process, or on a server."""
