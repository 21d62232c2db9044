"""Runs each pod as processes of this user, on the loopback interface. `backend.ProcessBackend` takes a `Setup`."""
