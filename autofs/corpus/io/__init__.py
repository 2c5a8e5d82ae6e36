"""Opens files and decodes their bytes."""
