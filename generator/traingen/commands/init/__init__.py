"""Implements `traingen init`. `project.init_project` takes a folder and writes the files of a new project into it."""
