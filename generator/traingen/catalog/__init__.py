"""Facts about releases, GPUs, operators and schemas, loaded from the files in `data/`.

The entry point is `profiles.profiles()`. It gives the `Stack` of each profile, which answers `supports(feature)`.
"""
