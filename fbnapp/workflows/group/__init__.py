"""The group level: load a study, analyse it, and save the results."""
