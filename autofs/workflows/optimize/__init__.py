"""The optimize command: from a corpus and a configuration to a finished run directory."""
