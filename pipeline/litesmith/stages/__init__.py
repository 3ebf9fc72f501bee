"""The wiring between the packages that do the work, which never import each other."""
