"""Drawing events and answering questions in a terminal. It holds no policy."""
