"""Holds all that is specific to Argo CD.

`policy.SyncPolicy` becomes an object's annotations, and `applications.App` becomes an Application. The other modules
build the AppProjects, the health checks and the bootstrap objects.
"""
