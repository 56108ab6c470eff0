"""The `tcoot` command: argument parsing and printing."""
