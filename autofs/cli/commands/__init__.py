"""One module for each command. It defines `run_command` and `EXAMPLES`, and defers slow imports."""
