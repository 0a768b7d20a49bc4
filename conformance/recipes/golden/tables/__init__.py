"""The recipes, one module per subject."""
