"""Trying a computer before the first participant: its screen, keys and timing."""
