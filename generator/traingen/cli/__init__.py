"""The `traingen` command. `main.run` parses the arguments, calls a function in `commands`, and prints its result."""
