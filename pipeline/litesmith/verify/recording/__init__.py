"""Records what a build is proved on: each model's inputs, and the reference's outputs."""
