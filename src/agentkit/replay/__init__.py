"""Playing a past run through today's engine and gates, and writing it out as a test."""
