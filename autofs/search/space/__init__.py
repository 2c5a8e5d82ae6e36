"""Search spaces and their TOML files."""
