"""The output formats. Each module formats diagnostics in one way, and `terminal` makes text safe to print."""
