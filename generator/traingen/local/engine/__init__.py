"""Runs each pod in its image, through Docker or Podman. `backend.EngineBackend` takes a `Setup` and an `Engine`."""
