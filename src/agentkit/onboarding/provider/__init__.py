"""The wizard's questions about the provider, and the settings that follow from them."""
