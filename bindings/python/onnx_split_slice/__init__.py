"""Kerf's splitter, under the name that published tutorials import."""

from kerf import Error, export_graph_diff, load_model_mapped, split_model

__all__ = ["Error", "export_graph_diff", "load_model_mapped", "split_model"]
