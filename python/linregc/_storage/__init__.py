"""Saving and loading. It knows no model: each declares its own kind and fields."""
