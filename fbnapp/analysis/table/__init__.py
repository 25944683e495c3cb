"""The table of people: what its columns hold, and which part each plays."""
