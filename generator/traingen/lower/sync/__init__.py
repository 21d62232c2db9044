"""Argo CD's Applications, projects and health checks."""
