"""The only importer of the SDK, and the home of every fact about the engine's habits."""
