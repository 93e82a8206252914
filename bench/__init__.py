"""Kerf's benchmark beside its peers. `./dev bench` runs it."""
