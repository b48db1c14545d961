"""Past runs judged again, for `agentkit rules try` and `agentkit rules suggest`."""
