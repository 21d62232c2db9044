"""Documents to typed, frozen runs, runtimes and clusters."""
