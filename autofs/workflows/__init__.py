"""One module or package for each command, shared by the command line and the Python API."""
