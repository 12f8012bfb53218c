"""Tools for instructors: audit, starters and the handout."""
