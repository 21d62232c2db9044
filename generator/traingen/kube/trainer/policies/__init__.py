"""The ML policies. Each module has an `apply` that changes a `JobSetBuilder`, and imports no other policy."""
