"""The parts of a page with arrows that the reader works in."""
