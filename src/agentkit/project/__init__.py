"""From a folder, an environment and some flags to an agent that is ready to run."""
