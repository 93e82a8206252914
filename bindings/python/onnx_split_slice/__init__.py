"""Kerf's splitter, under the name that published tutorials import."""

from kerf import Error, load_model_mapped, split_model

__all__ = ["Error", "load_model_mapped", "split_model"]
