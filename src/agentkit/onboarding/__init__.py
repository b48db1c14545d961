"""Getting started: the wizard for a user, and a scaffold for an author."""
