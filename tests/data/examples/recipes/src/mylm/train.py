"""The entry of a package in a `src` layout."""
